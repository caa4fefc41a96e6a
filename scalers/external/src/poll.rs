//! One poll: `GetMetricSpec`, `GetMetrics` for each metric, then `IsActive`.

use futures::future::try_join_all;
use upswell_scaler::{Level, ReadError, Reading, Sample, Step};

use crate::{
    connection::{Client, Connection},
    pool::Pool,
    proto::{GetMetricsRequest, MetricSpec, ScaledObjectRef},
};

const MAX_METRICS: usize = 32;
const MAX_NAME_BYTES: usize = 253;

pub struct Poll<'a> {
    pub object: &'a ScaledObjectRef,
    /// False under a formula, which has a target of its own.
    pub needs_targets: bool,
    /// The server has already said that the object is active.
    pub pushed: bool,
}

impl Poll<'_> {
    pub async fn run(&self, pool: &Pool) -> Result<Reading, ReadError> {
        match self.ask(&pool.connection().await?).await {
            // A server may close a connection just as it is reused.
            Err(error) if error.step == Step::Connect => self.ask(&pool.connection().await?).await,
            outcome => outcome,
        }
    }

    async fn ask(&self, connection: &Connection) -> Result<Reading, ReadError> {
        let _guard = connection.expect_an_answer();
        let specs = self.specs(connection).await?;
        let values = try_join_all(specs.iter().map(|spec| self.value(connection, spec))).await?;
        let active = self.pushed || self.is_active(connection).await?;
        let samples =
            specs.into_iter().zip(values).map(|(spec, value)| self.sample(spec, value, active));
        Ok(Reading {
            level: Level::Reported(samples.collect::<Result<_, _>>()?),
            active,
            busy: None,
        })
    }

    async fn specs(&self, connection: &Connection) -> Result<Vec<MetricSpec>, ReadError> {
        let call =
            |mut client: Client| async move { client.get_metric_spec(self.object.clone()).await };
        let specs = connection.call("GetMetricSpec", call).await?.metric_specs;
        let refuse = |what: &str| Err(ReadError::parse(format!("GetMetricSpec gave {what}")));
        if !(1..=MAX_METRICS).contains(&specs.len()) {
            return refuse(&format!("{} metrics, and must give 1 to {MAX_METRICS}", specs.len()));
        }
        for (index, MetricSpec { metric_name: name, .. }) in specs.iter().enumerate() {
            if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
                return refuse(&format!(
                    "a name that is unprintable or over {MAX_NAME_BYTES} bytes"
                ));
            }
            // The metrics API looks names up without regard to case.
            if specs[..index].iter().any(|earlier| earlier.metric_name.eq_ignore_ascii_case(name)) {
                return refuse(&format!("the metric {name} twice"));
            }
        }
        Ok(specs)
    }

    /// The sum of the values, whatever their names, as the HPA takes it from KEDA.
    async fn value(
        &self,
        connection: &Connection,
        spec: &MetricSpec,
    ) -> Result<Option<f64>, ReadError> {
        let request = || GetMetricsRequest {
            scaled_object_ref: Some(self.object.clone()),
            metric_name: spec.metric_name.clone(),
        };
        let call = |mut client: Client| async move { client.get_metrics(request()).await };
        let values = connection.call("GetMetrics", call).await?.metric_values.into_iter();
        Ok(values.map(|v| number(v.metric_value_float, v.metric_value)).reduce(|a, b| a + b))
    }

    async fn is_active(&self, connection: &Connection) -> Result<bool, ReadError> {
        let call = |mut client: Client| async move { client.is_active(self.object.clone()).await };
        Ok(connection.call("IsActive", call).await?.result)
    }

    fn sample(
        &self,
        spec: MetricSpec,
        value: Option<f64>,
        active: bool,
    ) -> Result<Sample, ReadError> {
        let name = spec.metric_name;
        let target = match number(spec.target_size_float, spec.target_size) {
            target if target > 0.0 && target.is_finite() => target,
            _ if !self.needs_targets => 1.0,
            _ => {
                return Err(ReadError::parse(format!(
                    "GetMetricSpec gave {name} no target above 0"
                )));
            }
        };
        match value.filter(|value| !value.is_nan()) {
            Some(value) if value.is_finite() => Ok(Sample { name, target, value }),
            // The server itself says that there is no work.
            None if !active => Ok(Sample { name, target, value: 0.0 }),
            _ => Err(ReadError::parse(format!("GetMetrics gave {name} no finite value"))),
        }
    }
}

/// The protocol has each number twice, because floats came later.
fn number(float: f64, integer: i64) -> f64 {
    // NaN is kept, since a server that could not work its value out has not said "none".
    if float > 0.0 || (float.is_nan() && integer <= 0) { float } else { integer.max(0) as f64 }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;
    use crate::proto::{GetMetricSpecResponse, GetMetricsResponse, IsActiveResponse, MetricValue};

    /// The test server is built from the same `.proto`, so only this would see a wrong number.
    #[test]
    fn fields_have_the_numbers_that_existing_scalers_use() {
        let object = ScaledObjectRef {
            name: "n".into(),
            namespace: "s".into(),
            scaler_metadata: [("k".into(), "v".into())].into(),
        };
        let request =
            GetMetricsRequest { scaled_object_ref: Some(object), metric_name: "m".into() };
        let bytes = b"\x0a\x0e\x0a\x01n\x12\x01s\x1a\x06\x0a\x01k\x12\x01v\x12\x01m";
        assert_eq!(request.encode_to_vec(), bytes);

        let reply = &b"\x0a\x0e\x0a\x01m\x10\x07\x19\0\0\0\0\0\0\x04\x40"[..];
        let spec = MetricSpec { metric_name: "m".into(), target_size: 7, target_size_float: 2.5 };
        assert_eq!(GetMetricSpecResponse::decode(reply).unwrap().metric_specs, [spec]);
        let value =
            MetricValue { metric_name: "m".into(), metric_value: 7, metric_value_float: 2.5 };
        assert_eq!(GetMetricsResponse::decode(reply).unwrap().metric_values, [value]);
        assert!(IsActiveResponse::decode(&b"\x08\x01"[..]).unwrap().result);
    }
}
