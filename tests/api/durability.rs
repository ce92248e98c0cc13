//! Nothing acknowledged is lost: to a kill, a damaged snapshot, a full disk or a missing sync.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Method, Server, binary};
use crate::process::{files, folder_of, refusal};

const WRITERS: usize = 4;
const IDS_A_WRITER: usize = 700;

/// Each id's metadata, from which its signature follows.
type Items = BTreeMap<String, Value>;

/// Its centroids ascend and its numbers are exact in 32 bits, so it is stored as it is sent.
fn signature(seed: u64) -> Value {
    let mut random = Rng::with_seed(seed);
    let mut number = || f64::from(random.u8(..64)) / 64.0;
    json!({"weights": [0.25, 0.75], "centroids": [[number(), number()], [1.0 + number(), number()]]})
}

fn item(id: &str, metadata: &Value) -> Value {
    json!({"id": id, "metadata": metadata, "signature": signature(metadata["seed"].as_u64().unwrap())})
}

async fn filled(server: &Server, count: usize) -> Items {
    let items: Items = (0..count)
        .map(|n| (format!("{}-{}", n % WRITERS, n / WRITERS), json!({"seed": n})))
        .collect();
    let all: Vec<_> = items.iter().map(|(id, metadata)| item(id, metadata)).collect();
    server.fill("c", json!({"space": {"kind": "sqfd", "dims": 2, "alpha": 1.0}}), &all).await;
    items
}

/// What the server holds, after checking that its index, its database and a scan agree.
async fn contents(server: &Server) -> Items {
    let (listed, exported) =
        (server.get("c/items?limit=10000").await.expect(200), server.get("c/export").await.bytes);
    let exported: Vec<Value> =
        serde_json::Deserializer::from_slice(&exported).into_iter().flatten().collect();
    assert!(listed["items"].as_array() == Some(&exported), "the index and the database differ");
    let mut items = Items::new();
    for own in exported {
        let id = own["id"].as_str().unwrap();
        assert_eq!(own, item(id, &own["metadata"]));
        items.insert(id.into(), own["metadata"].clone());
    }
    for (seed, k) in [(1, 1), (2, 10), (3, 10), (4, 200)] {
        let ask = |strategy| {
            server.post(
                "c/search",
                json!({"signature": signature(seed), "k": k, "strategy": strategy}),
            )
        };
        let found = ask("index").await.expect(200);
        assert_eq!(found["hits"], ask("scan").await.expect(200)["hits"]);
        assert_eq!(found["stats"]["items"], items.len());
    }
    items
}

/// Whether the call was answered. Every answer must be a success.
async fn acknowledged(server: &Server, method: Method, path: &str, body: &Value) -> bool {
    let Ok(response) = server.request(method, path).json(body).send().await else { return false };
    assert!(response.status().is_success(), "{path}: {:?}", response.text().await);
    true
}

/// Writes to its own ids until the server dies. Returns its items without and with the last call,
/// and a count of calls.
async fn write(
    server: &Server,
    writer: usize,
    mut items: Items,
    mut random: Rng,
) -> (Items, Items, usize) {
    for calls in 0.. {
        let (mut next, many) = (items.clone(), random.usize(1..400));
        let ids: Vec<_> =
            (0..many).map(|_| format!("{writer}-{}", random.usize(..IDS_A_WRITER))).collect();
        let (id, path, choice) = (&ids[0], format!("c/items/{}", ids[0]), random.u8(..16));
        let (method, path, body) = match (choice, next.get_mut(id)) {
            (0..2, _) => {
                let new: Items =
                    ids.into_iter().map(|id| (id, json!({"seed": random.u32(..)}))).collect();
                next.extend(new.clone());
                (
                    Method::POST,
                    "c/items".into(),
                    new.iter().map(|(id, metadata)| item(id, metadata)).collect(),
                )
            }
            (2, _) => {
                ids.iter().for_each(|id| drop(next.remove(id)));
                (Method::POST, "c/items/delete".into(), json!({"ids": ids}))
            }
            (3..6, Some(_)) => {
                next.remove(id);
                (Method::DELETE, path, json!({}))
            }
            (6..9, Some(metadata)) => {
                metadata["edit"] = many.into();
                (Method::PATCH, path, json!({"metadata": {"edit": many}}))
            }
            _ => {
                next.insert(id.clone(), json!({"seed": random.u32(..)}));
                (Method::PUT, path, item(id, &next[id]))
            }
        };
        if !acknowledged(server, method, &path, &body).await {
            return (items, next, calls);
        }
        items = next;
    }
    unreachable!()
}

/// Asks for snapshots and rebuilds until the server dies. Returns the values that α may then have.
async fn rebuild(server: &Server, mut alpha: Value, mut random: Rng) -> [Value; 2] {
    loop {
        let next = if random.u8(..4) == 0 {
            json!(f64::from(random.u8(1..20)) / 4.0)
        } else {
            alpha.clone()
        };
        let (method, path) =
            if next == alpha { (Method::POST, "c/snapshot") } else { (Method::PATCH, "c") };
        if !acknowledged(server, method, path, &json!({"space": {"alpha": next}})).await {
            return [alpha, next];
        }
        alpha = next;
        tokio::time::sleep(Duration::from_millis(random.u64(..60))).await;
    }
}

#[tokio::test]
async fn a_kill_at_any_moment_loses_no_acknowledged_write() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (rounds, mut random) = (number("KILL_ROUNDS", 4), Rng::with_seed(number("KILL_SEED", 1)));
    let mut server = Server::start();
    let (mut items, mut alpha, mut calls) = (filled(&server, 2000).await, json!(1.0), 0);
    for round in 0..rounds {
        let own = |writer| {
            items
                .clone()
                .into_iter()
                .filter(|(id, _)| id.starts_with(&format!("{writer}-")))
                .collect()
        };
        let writers =
            join_all((0..WRITERS).map(|writer| write(&server, writer, own(writer), random.fork())));
        let (rebuilder, delay) = (rebuild(&server, alpha, random.fork()), random.u64(..500));
        let kill = async {
            tokio::time::sleep(Duration::from_millis(delay)).await;
            Command::new("sh")
                .args(["-c", &format!("kill -KILL {}", server.process.id())])
                .status()
                .unwrap();
        };
        let (outcomes, alphas, ()) = tokio::join!(writers, rebuilder, kill);
        // A second kill lands while it recovers from the first.
        (0..random.u8(1..3)).for_each(|_| server.restart());
        (items, alpha) =
            (contents(&server).await, server.get("c").await.expect(200)["space"]["alpha"].take());
        assert!(alphas.contains(&alpha), "round {round}: α is {alpha}");
        for (writer, (without, with, answered)) in outcomes.iter().enumerate() {
            calls += answered;
            for id in (0..IDS_A_WRITER).map(|n| format!("{writer}-{n}")) {
                let (found, allowed) = (items.get(&id), [without.get(&id), with.get(&id)]);
                assert!(
                    allowed.contains(&found),
                    "round {round}: {id} is {found:?}, not one of {allowed:?}"
                );
            }
        }
    }
    println!("{rounds} kills, {calls} acknowledged calls");
}

#[tokio::test]
async fn a_damaged_local_snapshot_is_rebuilt_from_the_database() {
    let (mut server, mut random) = (Server::start(), Rng::with_seed(1));
    let mut items = filled(&server, 300).await;
    server.post("c/snapshot", json!({})).await.expect(200);
    let removed: Vec<_> = (0..5).map(|_| items.pop_first().unwrap().0).collect();
    server.post("c/items/delete", json!({"ids": removed})).await.expect(200);
    server.restart();
    assert_eq!(contents(&server).await, items);
    server.stop().await;
    assert!(!server.log.lock().unwrap().contains("rebuilding"));

    let whole = files(server.data.path());
    let manifest = &whole.iter().find(|(path, _)| path.ends_with("manifest")).unwrap().1;
    let named = |name: &[u8]| name == b"manifest" || memchr::memmem::find(manifest, name).is_some();
    let snapshot: Vec<_> =
        whole.keys().filter(|path| named(path.file_name().unwrap().as_encoded_bytes())).collect();
    assert!(snapshot.len() >= 4, "a manifest, rows, a table and a basis: {snapshot:?}");
    let places = std::env::var("DAMAGE_PLACES").map_or(2, |text| text.parse().unwrap());
    for (path, place, cut) in itertools::iproduct!(snapshot, 0..=places, [true, false]) {
        let mut damaged = whole.clone();
        let file = damaged.get_mut(path).unwrap();
        let at = (file.len() - 1) * place / places;
        if cut {
            file.truncate(at)
        } else {
            file[at] ^= random.u8(1..)
        }
        let server = Server::launch(binary(), folder_of(&damaged), vec![]);
        assert!(contents(&server).await == items, "{path:?} at {at}");
        assert!(server.log.lock().unwrap().contains("rebuilding"), "{path:?} at {at}");
    }
}

#[tokio::test]
async fn a_data_folder_takes_one_server_at_a_time() {
    let server = Server::start();
    assert!(refusal(server.data.path(), &[]).contains("in use by another lookalike"));
    server.put("c", json!({})).await.expect(201);
}

struct Mounted(Arc<TempDir>);

impl Drop for Mounted {
    fn drop(&mut self) {
        Command::new("umount").arg(self.0.path()).status().unwrap();
    }
}

#[tokio::test]
#[ignore = "mounts a tmpfs, which needs root"]
async fn a_full_disk_refuses_writes_serves_reads_and_recovers() {
    let disk = Mounted(Arc::new(TempDir::new().unwrap()));
    let mount = Command::new("mount")
        .args(["-t", "tmpfs", "-o", "size=16m", "tmpfs"])
        .arg(disk.0.path())
        .status();
    assert!(mount.unwrap().success());
    let ballast = disk.0.path().join("ballast");
    let mut server = Server::launch(binary(), disk.0.clone(), vec![]);
    let mut items = filled(&server, 1500).await;
    for round in 0..3 {
        std::fs::write(&ballast, vec![1; 17 << 20]).unwrap_err();
        for n in 0.. {
            let (id, metadata) =
                (format!("new-{round}-{n}"), json!({"seed": n, "padding": "x".repeat(9000)}));
            let reply = server.put(&format!("c/items/{id}"), item(&id, &metadata)).await;
            if reply.status != 201 {
                reply.refused(507, "disk is full");
                break;
            }
            items.insert(id, metadata);
        }
        std::fs::write(ballast.with_extension("rest"), vec![1; 1 << 20]).unwrap_err();
        server.post("c/snapshot", json!({})).await.refused(507, "disk is full");
        server.get("/readyz").await.expect(200);
        if round == 1 {
            server.stop().await;
        }
        if round > 0 {
            server.restart();
        }
        assert!(contents(&server).await == items, "round {round}");
        std::fs::remove_file(&ballast).unwrap();
        server.delete(&format!("c/items/{}", items.pop_first().unwrap().0)).await.expect(204);
        server.post("c/snapshot", json!({})).await.expect(200);
    }
    server.restart();
    assert!(contents(&server).await == items);
}

#[tokio::test]
#[ignore = "needs strace"]
async fn the_sync_comes_before_the_answer() {
    let (trace, mut strace) = (tempfile::NamedTempFile::new().unwrap(), Command::new("strace"));
    // Calls are listed as they finish, and each sync is slowed, so an answer that did not wait
    // would come first.
    strace.args(["-Dfyqz", "-e", "trace=fsync,fdatasync,pwrite64,writev,/^rename", "-o"]);
    strace.arg(trace.path()).args([
        "-e",
        "inject=fsync,fdatasync:delay_enter=30ms",
        env!("CARGO_BIN_EXE_lookalike"),
    ]);
    let mut server = Server::launch(strace, Arc::new(TempDir::new().unwrap()), vec![]);
    let one = item("a", &json!({"seed": 1}));
    server.put("c", json!({"space": {"kind": "sqfd", "dims": 2}})).await.expect(201);
    server.put("c/items/a", one.clone()).await.expect(201);
    server.patch("c/items/a", json!({"metadata": {"b": 1}})).await.expect(200);
    server.delete("c/items/a").await.expect(204);
    server.post("c/items", json!([one])).await.expect(200);
    server.patch("c", json!({"space": {"alpha": 3}})).await.expect(200);
    server.post("c/items/delete", json!({"filter": {"seed": 1}})).await.expect(200);
    let snapshot = std::fs::read(crate::upgrade::fixture("shapes.snapshot")).unwrap();
    server.put_file("d/snapshot", snapshot).await.expect(201);
    server.stop().await;

    let letter = |line: &str| match line.split_once('(')? {
        (call, rest) if call.ends_with("pwrite64") && rest.contains("-wal>") => Some('w'),
        (call, rest) if call.ends_with("sync") && rest.contains("-wal>") => Some('s'),
        (call, rest) if call.ends_with("writev") && rest.contains("HTTP/1.1 20") => Some('A'),
        (call, rest) if call.ends_with("sync") && rest.contains("manifest.new>") => Some('m'),
        (call, _) if call.contains("rename") => Some('r'),
        _ => None,
    };
    let events: String =
        std::fs::read_to_string(trace.path()).unwrap().lines().filter_map(letter).collect();
    let commits = events.replace(['m', 'r'], "");
    assert_eq!((commits.matches("wsA").count(), commits.matches('A').count()), (8, 8), "{events}");
    assert!(
        events.contains('r') && events.matches('m').count() == events.matches('r').count(),
        "{events}"
    );
    assert!(
        events
            .match_indices('r')
            .enumerate()
            .all(|(n, (at, _))| events[..at].matches('m').count() > n)
    );
}
