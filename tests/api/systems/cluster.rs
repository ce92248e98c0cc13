//! PostgreSQL servers of a test's own, which it may reconfigure, copy and kill. The tests run as
//! root, and the servers as `postgres`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use reqwest::Url;
use tempfile::TempDir;

pub struct Cluster {
    pub folder: TempDir,
    pub port: u16,
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

pub async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came true that {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").expect("PostgreSQL is installed");
    versions.map(|version| version.unwrap().path().join("bin").join(name)).max().unwrap()
}

pub fn give_to_postgres(path: &Path) {
    succeed(Command::new("chown").args(["-R", "postgres"]).arg(path));
}

impl Cluster {
    pub fn start() -> Self {
        let cluster = Self::empty();
        succeed(
            cluster.command("initdb").args(["-A", "trust", "-E", "UTF8", "--locale", "C", "-N"]),
        );
        cluster.launch();
        cluster
    }

    /// A copy that follows this server.
    pub fn standby(&self, name: &str) -> Self {
        let standby = Self::empty();
        let source = format!("host=127.0.0.1 port={} application_name={name}", self.port);
        succeed(standby.command("pg_basebackup").args(["-d", &source, "-R", "-N", "-c", "fast"]));
        standby.launch();
        standby
    }

    pub fn url(&self) -> Url {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port).parse().unwrap()
    }

    /// Restarts it with these lines added to its settings.
    pub fn configure(&self, settings: &str) {
        let file = self.folder.path().join("postgresql.conf");
        fs::write(&file, format!("{}\n{settings}\n", fs::read_to_string(&file).unwrap())).unwrap();
        succeed(self.command("pg_ctl").args(["stop", "-m", "fast"]));
        self.launch();
    }

    pub fn promote(&self) {
        succeed(self.command("pg_ctl").arg("promote"));
    }

    /// Ends it as a crash would.
    pub fn kill(&self) {
        self.command("pg_ctl").args(["stop", "-m", "immediate"]).output().unwrap();
    }

    fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        succeed(Command::new("chmod").arg("700").arg(folder.path()));
        give_to_postgres(folder.path());
        Self { folder, port: free_port() }
    }

    fn launch(&self) {
        let options = format!("-p {} -k '' -c listen_addresses=127.0.0.1 -c fsync=off", self.port);
        let log = self.folder.path().join("log");
        succeed(self.command("pg_ctl").args(["start", "-o", &options, "-l"]).arg(log));
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new("runuser");
        command.args(["-u", "postgres", "--"]).arg(program(name)).arg("-D").arg(self.folder.path());
        command.current_dir("/");
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.kill();
    }
}
