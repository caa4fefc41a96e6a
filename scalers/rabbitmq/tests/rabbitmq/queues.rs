//! What the trigger counts, and how it uses the server.

use anyhow::ensure;
use futures::{FutureExt, future::join_all};
use lapin::options::BasicGetOptions;
use serde_json::json;
use upswell_scaler::{Level, Reading, Step, http::Method};
use upswell_testkit::{eventually, eventually_eq};

use crate::{server::Rabbit, settles_at, trigger};

#[tokio::test]
async fn amqp_counts_ready_messages_and_http_counts_all() {
    let rabbit = Rabbit::shared().await;
    let workload = rabbit.workload("%2F").await;
    for (queue, kind) in [("a b/c+é?", "classic"), ("replicated", "quorum")] {
        workload.queue(queue, kind, 5).await;
        let held = workload.channel.basic_get(queue.into(), BasicGetOptions::default());
        assert!(held.await.unwrap().is_some());
        let (amqp, http) =
            (trigger(rabbit.url("amqp", ""), queue), trigger(rabbit.url("http", ""), queue));
        settles_at(&amqp, 4.0).await;
        settles_at(&http, 5.0).await;
        settles_at(&http.with("excludeUnacknowledged", true), 4.0).await;
        assert_eq!(amqp.with("activationValue", 4).read().await, Ok(Reading::value(4.0, 4.0)));
    }
}

#[tokio::test]
async fn a_missing_queue_or_vhost_fails_and_is_not_created() {
    let rabbit = Rabbit::shared().await;
    rabbit.workload("my%2Fshop").await.queue("orders", "classic", 2).await;
    for scheme in ["amqp", "http"] {
        let orders = trigger(rabbit.url(scheme, "elsewhere"), "orders");
        assert!(orders.read().await.is_err(), "{scheme}");
        settles_at(&orders.with("vhostName", "my/shop"), 2.0).await;

        let neighbour = trigger(rabbit.url(scheme, "my%2Fshop"), "orders").build();
        let error = trigger(rabbit.url(scheme, "my%2Fshop"), "ordres").read_error().await;
        assert_eq!(error.step, Step::Query);
        assert!(
            error.message.contains("no queue") || error.message.contains("no such queue"),
            "{error}"
        );
        assert_eq!(neighbour.read_once().await, Ok(Reading::value(2.0, 0.0)));
    }
    let queues = rabbit.api(Method::GET, "queues/my%2Fshop", json!({})).await.unwrap();
    assert_eq!(queues.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_regular_expression_combines_queues() {
    let rabbit = Rabbit::shared().await;
    let workload = rabbit.workload("regex").await;
    for (queue, messages) in [("job.1", 3), ("job.2", 4), ("job.3", 1), ("other", 9)] {
        workload.queue(queue, "classic", messages).await;
    }
    let jobs = trigger(rabbit.url("http", "regex"), r"^job\.\d+$").with("useRegex", true);
    for (operation, want) in [("sum", 8.0), ("avg", 2.0), ("max", 4.0)] {
        settles_at(&jobs.clone().with("operation", operation), want).await;
    }
    assert_eq!(jobs.clone().with("queueName", "^none").read().await, Ok(Reading::no_data()));
    let error = jobs.clone().with("pageSize", 2).read_error().await;
    assert!(error.message.ends_with("raise pageSize"), "{error}");
    assert_eq!(jobs.clone().with("vhostName", "elsewhere").read_error().await.step, Step::Query);
    let error = jobs.with("queueName", "job(").read_error().await;
    assert!(error.message.ends_with("is queueName a valid regular expression?"), "{error}");
}

#[tokio::test]
async fn rates_follow_the_traffic() {
    let rabbit = Rabbit::shared().await;
    let workload = rabbit.workload("rates").await;
    workload.queue("busy", "classic", 0).await;
    let in_mode =
        |mode| trigger(rabbit.url("http", "rates"), "busy").with("mode", mode).with("value", 1);
    let modes = [
        "MessageRate",
        "DeliverGetRate",
        "PublishedToDeliveredRatio",
        "ExpectedQueueConsumptionTime",
    ];
    for mode in modes {
        let idle = Reading::value(0.0, 0.0);
        eventually_eq(mode, idle, async || Ok(in_mode(mode).read().await?)).await;
    }
    for mode in modes {
        eventually(mode, async || {
            workload.publish("busy", 2).await;
            workload.channel.basic_get("busy".into(), BasicGetOptions { no_ack: true }).await?;
            let level = in_mode(mode).read().await?.level;
            ensure!(matches!(level, Level::Value(value) if value > 0.0), "{level:?}");
            Ok(())
        })
        .await;
    }
}

#[tokio::test]
async fn two_hundred_triggers_share_a_few_connections_and_close_them() {
    let rabbit = Rabbit::shared().await;
    rabbit.workload("many").await.queue("queue-0", "classic", 3).await;
    let ours = async || {
        let connections = rabbit.api(Method::GET, "vhosts/many/connections", json!({})).await?;
        let all = connections.as_array().into_iter().flatten();
        Ok(all.filter(|it| it["client_properties"]["connection_name"] == "upswell").count())
    };
    let build = |n| trigger(rabbit.url("amqp", "many"), &format!("queue-{}", n % 2)).build();
    let instances: Vec<_> = (0..200).map(build).collect();
    let readings = join_all(instances.iter().map(|instance| instance.read_once())).await;
    for pair in readings.chunks(2) {
        assert_eq!(pair[0], Ok(Reading::value(3.0, 0.0)));
        assert!(pair[1].is_err());
    }
    let logins = rabbit.process.log().matches("granted access to vhost 'many'").count();
    assert!(logins <= 1 + 4, "{logins}");
    eventually_eq("our connections", 4, ours).await;

    // These are dropped with a request in flight, and their errors must reach nobody.
    for _ in 0..4 {
        // The server can answer between a write and the read after it.
        eventually("a fetch that has to wait", async || {
            let answer = instances[1].fetch().now_or_never();
            ensure!(answer.is_none(), "it was answered at once");
            Ok(())
        })
        .await;
        assert_eq!(instances[0].read_once().await, Ok(Reading::value(3.0, 0.0)));
    }
    drop(instances);
    eventually_eq("our connections", 0, ours).await;
}

#[tokio::test]
async fn readings_recover_after_a_restart() {
    let rabbit = Rabbit::exclusive().await;
    rabbit.workload("restart").await.queue("orders", "classic", 6).await;
    let instances =
        ["amqp", "http"].map(|scheme| trigger(rabbit.url(scheme, "restart"), "orders").build());
    let all_read = async || {
        for instance in &instances {
            eventually_eq("the level", Level::Value(6.0), async || {
                Ok(instance.read_once().await?.level)
            })
            .await;
        }
    };
    all_read().await;
    rabbit.process.terminate().await.unwrap();
    for instance in &instances {
        assert_eq!(instance.read_once().await.unwrap_err().step, Step::Connect);
    }
    rabbit.process.restart().unwrap();
    // While the server comes up, a reading may fail but must not be zero.
    eventually("both readings", async || {
        let readings = join_all(instances.iter().map(|instance| instance.read_once())).await;
        for reading in readings.iter().flatten() {
            assert_eq!(reading.level, Level::Value(6.0));
        }
        ensure!(readings.iter().all(Result::is_ok), "{readings:?}");
        Ok(())
    })
    .await;
    rabbit.process.wait_for_log("Server startup complete").await.unwrap();
}
