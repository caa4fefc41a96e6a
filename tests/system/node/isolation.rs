//! Running a test in namespaces of its own. The kubelet and kube-proxy rewrite firewall rules,
//! mounts and kernel settings, and must never do that to the machine.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use upswell_testkit::TempDir;

use super::{ADDRESS, SERVICES, run};

const INSIDE: &str = "UPSWELL_TEST_ISOLATED";

/// What the kubelet sets unless it finds it so. Namespaces do not cover these.
const KERNEL_SETTINGS: [(&str, &str); 6] = [
    ("vm/overcommit_memory", "1"),
    ("vm/panic_on_oom", "0"),
    ("kernel/panic", "10"),
    ("kernel/panic_on_oops", "1"),
    ("kernel/keys/root_maxkeys", "1000000"),
    ("kernel/keys/root_maxbytes", "25000000"),
];

/// Proof that this process has its own network, mounts and processes.
pub struct Isolation {
    _settings: TempDir,
}

impl Isolation {
    /// Runs the calling test again in new namespaces. There this gives `Some`. Here it gives
    /// `None` once that run has passed, and an error if it failed.
    pub fn enter() -> Result<Option<Self>> {
        if std::env::var_os(INSIDE).is_some() {
            return Self::furnish().map(Some);
        }
        let thread = std::thread::current();
        let test = thread.name().context("the test's thread has no name")?;
        let mut command = Command::new("unshare");
        command
            .args(["--net", "--mount", "--pid", "--ipc", "--uts"])
            .args(["--fork", "--mount-proc", "--kill-child"])
            .arg(std::env::current_exe()?)
            .args(["--exact", test, "--nocapture"])
            .env(INSIDE, "1");
        let output = command.output().context("cannot run unshare")?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        println!("{stdout}");
        ensure!(
            output.status.success() && stdout.contains(" 1 passed"),
            "the isolated run, which needs root, failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(None)
    }

    fn furnish() -> Result<Self> {
        ensure!(std::process::id() == 1, "{INSIDE} is set, but the namespaces are not new");
        // These come before the mounts are shared, and unshare has cut them off from the machine's.
        for folder in ["/run", "/var/lib", "/var/log", "/var/tmp"] {
            run(Command::new("mount").args(["-t", "tmpfs", "tmpfs", folder]))?;
        }
        let settings = TempDir::new()?;
        for (name, value) in KERNEL_SETTINGS {
            let file = settings.write(&name.replace('/', "."), value)?;
            run(Command::new("mount").arg("--bind").arg(file).arg(format!("/proc/sys/{name}")))?;
        }
        run(Command::new("mount").args(["--make-rshared", "/"]))?;

        for line in [
            "link set lo up",
            "link add cni0 type bridge",
            &format!("address add {ADDRESS}/24 dev cni0"),
            "link set cni0 up",
            &format!("route add {SERVICES} dev cni0"),
        ] {
            run(Command::new("ip").args(line.split(' ')))?;
        }
        fs::write("/proc/sys/net/ipv4/ip_forward", "1")?;
        Ok(Self { _settings: settings })
    }
}
