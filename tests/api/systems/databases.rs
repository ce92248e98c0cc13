//! A pooler in front of PostgreSQL, and a backup of SQLite.

use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::cluster::{Cluster, free_port, give_to_postgres, succeed, until};
use crate::harness::{Server, binary, ids};

fn line() -> Value {
    json!({"space": {"kind": "lp", "dims": 1, "p": 2}})
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[tokio::test]
#[ignore = "needs root, PostgreSQL's programs and pgbouncer"]
async fn replicas_work_through_pgbouncer_at_its_defaults() {
    let cluster = Cluster::start();
    let folder = TempDir::new().unwrap();
    let port = free_port();
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={} user=postgres\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n",
        cluster.port
    );
    let file = folder.path().join("pgbouncer.ini");
    std::fs::write(&file, settings).unwrap();
    give_to_postgres(folder.path());
    let mut pooler = Command::new("pgbouncer");
    let _pooler =
        Running(pooler.args(["-u", "postgres"]).arg(file).stderr(Stdio::null()).spawn().unwrap());

    let mut url = cluster.url();
    url.set_port(Some(port)).unwrap();
    let [one, two] = [(); 2].map(|()| Server::with(&["--database-url", url.as_str()]));
    for server in [&one, &two] {
        until("it was ready", async || server.get("/readyz").await.status == 200).await;
    }
    let items: Vec<_> = (0..500).map(|n| json!({"id": format!("p{n}"), "vector": [n]})).collect();
    one.fill("c", line(), &items).await;
    assert_eq!(
        ids(&two.post("c/search", json!({"vector": [7], "k": 1})).await.expect(200)),
        ["p7"]
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs sqlite3"]
async fn the_documented_backup_finishes_under_writes() {
    const BACKUP: &str = "VACUUM INTO 'lookalike.db'";
    assert!(include_str!("../../../docs/operations.md").contains(BACKUP));
    let server = Server::start();
    let item =
        |n| json!({"id": format!("p{n}"), "vector": [n], "metadata": {"text": "x".repeat(10_000)}});
    server.fill("c", line(), &(0..2000).map(item).collect::<Vec<_>>()).await;

    let written = AtomicUsize::new(0);
    let write = async {
        for n in 0.. {
            server.put(&format!("c/items/w{n}"), json!({"vector": [-1]})).await.expect(201);
            written.fetch_add(1, Ordering::SeqCst);
        }
    };
    let copy = TempDir::new().unwrap();
    let mut sqlite = Command::new("sqlite3");
    sqlite.arg(server.data.path().join("lookalike.db")).arg(BACKUP).current_dir(copy.path());
    let back_up = async {
        until("writes were under way", async || written.load(Ordering::SeqCst) >= 10).await;
        tokio::task::spawn_blocking(move || succeed(&mut sqlite)).await.unwrap();
    };
    tokio::select! {
        () = write => unreachable!(),
        () = back_up => {}
    }

    let restored = Server::launch(binary(), copy.into(), vec![]);
    assert!(restored.get("c").await.expect(200)["items"].as_u64().unwrap() >= 2010);
    restored.get("c/items/w9").await.expect(200);
    restored.put("c/items/after", json!({"vector": [0]})).await.expect(201);
}
