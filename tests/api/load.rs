//! Heavy but honest use, in which nobody may hold up anybody else or exhaust the memory. What must
//! be quick is checked by its order against work that takes minutes, not by a clock.

use std::time::Duration;

use fastrand::Rng;
use futures_util::future::{join_all, select_all};
use serde_json::{Value, json};

use crate::harness::{Method, Server, ids, send};
use crate::wire::Wire;

const THREADS: usize = 2;

pub async fn metric(server: &Server, name: &str) -> f64 {
    let text = String::from_utf8(server.get("/metrics").await.bytes.into()).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
    value.unwrap_or_else(|| panic!("no {name} in {text}"))
}

async fn until_metric(server: &Server, name: &str, holds: impl Fn(f64) -> bool) {
    let wait = async {
        while !holds(metric(server, name).await) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), wait).await.expect(name);
}

fn series(random: &mut Rng) -> Value {
    (0..4000).map(|_| random.i8(..)).collect()
}

/// A server on which a search in `slow` takes far longer than any test, and one in `quick` does
/// not.
async fn with_slow_searches(args: &[&str]) -> (Server, Value) {
    let server = Server::with(&[&["--threads", &THREADS.to_string()], args].concat());
    let mut random = Rng::with_seed(1);
    let admin = |method, path| server.request(method, path).bearer_auth("admin");
    let items: Vec<_> =
        (0..400).map(|id| json!({"id": id, "series": series(&mut random)})).collect();
    send(admin(Method::PUT, "slow").json(&json!({"space": {"kind": "dtw"}}))).await.expect(201);
    send(admin(Method::POST, "slow/items").json(&items)).await.expect(200);
    send(admin(Method::PUT, "quick").json(&json!({"space": {"kind": "edit"}}))).await.expect(201);
    send(admin(Method::PUT, "quick/items/a").json(&json!({"text": "a"}))).await.expect(201);
    (server, json!({"series": series(&mut random)}))
}

#[tokio::test]
async fn slow_searches_keep_no_other_waiting_and_stop_when_their_clients_leave() {
    let (server, query) = with_slow_searches(&[]).await;
    let batch = json!({"queries": vec![query; 8]});
    let slow = (0..5 * THREADS).map(|_| Box::pin(server.post("slow/search/batch", batch.clone())));
    let depth = r#"lookalike_queue_depth{queue="search"}"#;
    let quick = async {
        until_metric(&server, depth, |jobs| jobs >= THREADS as f64).await;
        for _ in 0..5 {
            assert_eq!(ids(&server.post("quick/search", json!({"text": "b"})).await.json), ["a"]);
        }
    };
    tokio::select! {
        (reply, ..) = select_all(slow) => panic!("a slow search came first: {}", reply.status),
        () = quick => {}
    }
    until_metric(&server, depth, |jobs| jobs == 0.0).await;
}

#[tokio::test]
async fn a_search_ends_at_its_timeout_and_a_search_key_cannot_ask_for_longer() {
    let keys = ["--admin-key", "admin", "--search-key", "search", "--search-timeout-ms", "40"];
    let (server, query) = with_slow_searches(&keys).await;
    let search = |key, path| send(server.request(Method::POST, path).bearer_auth(key).json(&query));
    search("admin", "slow/search?timeout_ms=60").await.refused(504, "60 ms");
    search("search", "slow/search").await.refused(504, "40 ms");
    search("search", "slow/search?timeout_ms=20.0").await.refused(504, "20 ms");
    let capped = search("search", "slow/search?timeout_ms=100000").await.expect(504);
    assert_eq!(capped["code"], "timeout");
    search("admin", "slow/search?timeout_ms=0").await.refused(400, "timeout_ms");
}

#[tokio::test]
async fn a_slow_conditional_write_holds_up_no_other_collection() {
    let (server, item) = with_slow_searches(&[]).await;
    let others = async {
        for round in 0..10 {
            tokio::time::sleep(Duration::from_millis(10)).await;
            server.put(&format!("quick/items/{round}"), json!({"text": "b"})).await.expect(201);
        }
    };
    tokio::select! {
        reply = server.put("slow/items/new?unless_within=1e9", item) => panic!("{reply:?}"),
        () = others => {}
    }
}

#[tokio::test]
async fn more_collections_than_fit_in_memory_all_answer_also_after_a_kill() {
    const COLLECTIONS: usize = 90;
    const MEMORY: usize = 24 << 20;
    let mut server = Server::with(&["--memory-mb", &(MEMORY >> 20).to_string()]);
    let fill = async |server: &Server, number: usize| {
        let item = |n: usize| json!({"id": n, "vector": [n, number], "metadata": {"pad": "x".repeat(300)}});
        let name = format!("c{number:02}");
        server.put(&name, json!({"space": {"kind": "lp", "dims": 2}})).await.expect(201);
        let items: Vec<_> = (0..200 + number).map(item).collect();
        assert_eq!(server.post(&format!("{name}/items"), items.into()).await.json["failed"], 0);
    };
    for first in (0..COLLECTIONS).step_by(6) {
        join_all((first..first + 6).map(|number| fill(&server, number))).await;
    }
    for _ in 0..2 {
        let listed = server.get("/v1/collections").await.expect(200);
        for number in 0..COLLECTIONS {
            assert_eq!(listed["collections"][number]["items"], 200 + number);
            let query = json!({"vector": [7, number], "k": 1});
            let found = server.post(&format!("c{number:02}/search"), query).await.expect(200);
            assert_eq!((ids(&found), &found["hits"][0]["distance"]), (vec!["7"], &json!(0.0)));
        }
        let held = r#"lookalike_held_bytes{budget="collections"}"#;
        until_metric(&server, held, |bytes| bytes <= (MEMORY / 12) as f64).await;
        server.restart();
    }
    server.delete("c00").await.expect(204);
    server.post("c00/search", json!({"id": 1})).await.refused(404, "no collection");
}

#[tokio::test]
async fn unread_answers_stay_within_their_budget_and_small_ones_pass() {
    let server = Server::with(&["--memory-mb", "512"]);
    let item = |n: usize| json!({"id": n, "vector": [n], "metadata": {"pad": "x".repeat(2500)}});
    let items: Vec<_> = (0..1500).map(item).collect();
    server.put("c", json!({"space": {"kind": "lp", "dims": 1}})).await.expect(201);
    for items in items.chunks(1200) {
        server.post("c/items", items.into()).await.expect(200);
    }
    server.settle("c").await;
    let batch = |queries| json!({"queries": vec![json!({"vector": [0], "k": 1000}); queries]});
    let body = batch(30).to_string();
    let mut unread = vec![];
    for _ in 0..3 {
        let mut wire = Wire::open(&server).await;
        let head = "POST /v1/collections/c/search/batch HTTP/1.1\r\nHost: localhost";
        wire.send(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())).await;
        unread.push(wire);
    }
    let admitted = r#"lookalike_admitted_bytes{budget="answers"}"#;
    until_metric(&server, admitted, |bytes| bytes > 1e7).await;
    assert_eq!(ids(&server.post("c/search", json!({"id": 0, "k": 1})).await.expect(200)), ["1"]);
    drop(unread);
    until_metric(&server, admitted, |bytes| bytes == 0.0).await;
    server.post("c/search/batch", batch(300)).await.refused(413, "ask for fewer");
}

#[tokio::test]
async fn a_write_that_races_a_restore_is_applied_or_asked_for_again() {
    let server = Server::start();
    server.fill("c", json!({"space": {"kind": "edit"}}), &[json!({"id": 0, "text": ""})]).await;
    let snapshot = server.get("c/snapshot").await.bytes;
    let restores = async {
        for _ in 0..30 {
            server.put_file("c/snapshot", snapshot.clone()).await.expect(200);
        }
    };
    let writes = (0..4).map(async |writer| {
        loop {
            let reply = server.put(&format!("c/items/{writer}"), json!({"text": "a"})).await;
            assert!(matches!(reply.status, 200 | 201 | 503), "{reply:?}");
        }
    });
    tokio::select! {
        _ = join_all(writes) => {}
        () = restores => {}
    }
}
