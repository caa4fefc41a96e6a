//! The cluster as a whole.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::Client;
use kube::api::PostParams;
use serde_json::{Value, json};
use upswell_testkit::{Ca, Identity, Process};

use crate::control_plane::ControlPlane;
use crate::nodes::Nodes;
use crate::objects::{KnownKinds, Objects};
use crate::{Account, AuditLog, Namespace, api_service, manifests};

/// How a [`Sandbox`] is set up. The default suits tests.
#[derive(Clone, Debug)]
pub struct Options {
    /// Files or folders of CRDs, installed before the controllers start. The
    /// garbage collector and the HPA take up to 30 s to notice later ones.
    pub crds: Vec<PathBuf>,
    /// How often each HPA is synced. `None` is Kubernetes' 15 s.
    pub hpa_sync_period: Option<Duration>,
    /// Trust a new pod's CPU use after a second, and lift the controllers' rate
    /// limits. The HPA's scale-down window stays at five minutes: use `behavior`.
    pub quick_controllers: bool,
    /// The number of nodes, each with room for 10,000 pods.
    pub nodes: u8,
    /// Have the API server look for a Service's endpoints, find none and dial nothing, as a test
    /// that installs the chart needs. No APIService can work then, not even for CPU and memory.
    pub route_to_endpoints: bool,
    /// More flags for kube-apiserver.
    pub api_server_args: Vec<String>,
    /// More flags for kube-controller-manager.
    pub controller_manager_args: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            hpa_sync_period: Some(Duration::from_secs(2)),
            quick_controllers: true,
            ..Self::kubernetes_defaults()
        }
    }
}

impl Options {
    /// Every period and rate limit as Kubernetes ships it, for measurements.
    pub fn kubernetes_defaults() -> Self {
        Self {
            crds: Vec::new(),
            hpa_sync_period: None,
            quick_controllers: false,
            nodes: 3,
            route_to_endpoints: false,
            api_server_args: Vec::new(),
            controller_manager_args: Vec::new(),
        }
    }
}

/// A running cluster. Dropping it stops everything.
pub struct Sandbox {
    pub(crate) nodes: Nodes,
    scheduler: Process,
    controller_manager: Process,
    plane: ControlPlane,
    kinds: KnownKinds,
}

impl Sandbox {
    /// Starts a cluster, and waits until its controllers are at work.
    pub async fn start(options: Options) -> Result<Self> {
        let _ = crate::tls_provider().install_default();
        let plane = ControlPlane::start(&options).await?;
        let scheduler = plane.start_scheduler(&options)?;

        let kinds = KnownKinds::default();
        let objects = Objects::new(plane.admin.client(), kinds.clone());
        for path in &options.crds {
            for crd in manifests::read(path)? {
                objects.apply("default", &crd).await?;
            }
        }
        let nodes = Nodes::start(&plane, &objects, &options).await?;

        let controller_manager = plane.start_controller_manager(&options)?;
        let accounts = objects.requests("default", "ServiceAccount").await?;
        let probe = async || {
            let request = accounts.get("default", &Default::default())?;
            Ok(objects.client.request_text(request).await?)
        };
        controller_manager.wait_until("the default ServiceAccount", probe).await?;
        ensure!(
            scheduler.exit_status().is_none(),
            "the scheduler ended:\n{}",
            scheduler.log_tail()
        );
        Ok(Self { nodes, scheduler, controller_manager, plane, kinds })
    }

    /// The user `admin`, who may do anything.
    pub fn admin(&self) -> &Account {
        &self.plane.admin
    }

    /// A new client for [`Self::admin`].
    pub fn client(&self) -> Client {
        self.admin().client()
    }

    /// The kubeconfig of [`Self::admin`].
    pub fn kubeconfig(&self) -> &Path {
        self.admin().kubeconfig()
    }

    /// Runs kubectl as [`Self::admin`].
    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        self.admin().kubectl(args).await
    }

    /// A user who may do nothing until RBAC says so.
    pub fn user(&self, name: &str) -> Result<Account> {
        self.plane.endpoint.with_certificate(name, &self.plane.ca.client(name)?)
    }

    /// A user who is bound to a ClusterRole, such as `cluster-admin`.
    pub async fn user_with_role(&self, name: &str, cluster_role: &str) -> Result<Account> {
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": { "name": format!("sandbox:{name}:{cluster_role}") },
            "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": cluster_role },
            "subjects": [{ "kind": "User", "name": name }],
        });
        self.objects().apply("", &binding).await?;
        self.user(name)
    }

    /// An existing ServiceAccount, with a token that lasts a day.
    pub async fn service_account(&self, namespace: &str, name: &str) -> Result<Account> {
        let objects = self.objects();
        let body = json!({ "spec": { "expirationSeconds": 24 * 60 * 60 } }).to_string();
        let accounts = objects.requests(namespace, "ServiceAccount").await?;
        let request =
            accounts.create_subresource("token", name, &PostParams::default(), body.into())?;
        let reply: Value = objects.client.request(request).await?;
        let token = reply["status"]["token"].as_str().context("the reply has no token")?;
        self.plane.endpoint.with_token(&format!("system:serviceaccount:{namespace}:{name}"), token)
    }

    /// A new namespace, `PREFIX-N`, which is deleted when the handle is dropped.
    pub async fn fresh_namespace(&self, prefix: &str) -> Result<Namespace> {
        static COUNT: AtomicUsize = AtomicUsize::new(1);
        let name = format!("{prefix}-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        Ok(self.namespace(&name).await?.deleted_on_drop())
    }

    /// The namespace `name`, made if it is missing, and never deleted.
    pub async fn namespace(&self, name: &str) -> Result<Namespace> {
        Namespace::create(self, name).await
    }

    /// Applies a file or folder of CRDs, and waits until they are established.
    /// See also [`Options::crds`].
    pub async fn install_crds(&self, path: impl AsRef<Path>) -> Result<()> {
        self.namespace("default").await?.apply_path(path).await
    }

    /// Sends the APIService `name`, such as [`API_SERVICE`](crate::API_SERVICE), to
    /// a TLS server on 127.0.0.1 without checking its certificate, and waits
    /// until it is available. Call it again after that server's restart.
    pub async fn register_api_service(&self, name: &str, port: u16) -> Result<()> {
        api_service::register(&self.objects(), name, port, None).await
    }

    /// The client certificate that the API server shows to aggregated servers.
    pub fn front_proxy(&self) -> &Identity {
        &self.plane.front_proxy
    }

    /// The authority behind [`Self::front_proxy`].
    pub fn front_proxy_ca(&self) -> &Ca {
        &self.plane.front_proxy_ca
    }

    /// The authority behind the API server's and the users' certificates.
    pub fn ca(&self) -> &Ca {
        &self.plane.ca
    }

    /// A record of the writes that are made from now on.
    pub fn audit(&self) -> Result<AuditLog> {
        AuditLog::from_now(self.dir())
    }

    /// Kills the API server, until [`Self::restart_api_server`].
    pub fn stop_api_server(&self) {
        self.plane.api_server.kill();
    }

    /// Kills the API server if it runs, starts it again and waits until it is ready.
    pub async fn restart_api_server(&self) -> Result<()> {
        self.plane.api_server.restart()?;
        self.plane.wait_for_api_server().await
    }

    /// etcd, the API server, the controller manager and the scheduler.
    pub fn processes(&self) -> [&Process; 4] {
        [&self.plane.etcd, &self.plane.api_server, &self.controller_manager, &self.scheduler]
    }

    /// The temporary folder with their logs and data.
    pub fn dir(&self) -> &Path {
        self.plane.dir.path()
    }

    pub(crate) fn objects(&self) -> Objects {
        Objects::new(self.client(), self.kinds.clone())
    }
}
