//! Several servers on one PostgreSQL.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::{Url, header};
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::harness::{Method, Reply, Server, ids, picture, png, send};
use crate::postgres::{self, Link, Relay};

fn replica(url: &Url, args: &[&str]) -> Server {
    Server::with(&[&["--database-url", url.as_str()], args].concat())
}

/// Replicas that start, and so migrate, at the same moment.
async fn cluster() -> (Url, [Server; 3]) {
    let url = postgres::create_database().await;
    let start = || replica(&url, &[]);
    let replicas = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(start)).map(|one| one.join().unwrap())
    });
    (url, replicas)
}

async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came true that {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

async fn until_readiness(server: &Server, status: u16) {
    until(&format!("/readyz gave {status}"), async || server.get("/readyz").await.status == status)
        .await;
}

fn plane() -> Value {
    json!({"space": {"kind": "lp", "dims": 2, "p": 2}})
}

fn points(count: usize) -> Vec<Value> {
    (0..count).map(|n| json!({"id": format!("p{n}"), "vector": [n, n % 7]})).collect()
}

async fn put_at(server: &Server, id: &str, x: usize) -> Reply {
    server.put(&format!("c/items/{id}"), json!({"vector": [x, 0]})).await
}

async fn nearest(server: &Server, x: usize) -> Reply {
    server.post("c/search", json!({"vector": [x, 0], "k": 1})).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_write_is_in_the_next_search_on_any_other_replica() {
    let (url, replicas) = cluster().await;
    replicas[0].put("c", plane()).await.expect(201);
    let writer = async |writer: usize| {
        for round in 0..40 {
            let (x, [one, two, three]) =
                (writer * 1000 + round, [0, 1, 2].map(|n| &replicas[(writer + round + n) % 3]));
            let id = x.to_string();
            put_at(one, &id, x).await.expect(201);
            assert_eq!(ids(&nearest(two, x).await.expect(200)), [&id]);
            if round % 2 == 1 {
                three.delete(&format!("c/items/{id}")).await.expect(204);
                assert_ne!(ids(&nearest(one, x).await.expect(200)), [&id]);
            }
        }
    };
    join_all((0..6).map(writer)).await;
    for replica in &replicas {
        assert_eq!(
            replica.get("/v1/collections").await.expect(200)["collections"][0]["items"],
            120
        );
    }
    postgres::drop_database(&url).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn settings_drops_and_restores_reach_every_replica() {
    let (url, [one, two, three]) = cluster().await;
    let eventual = replica(&url, &["--consistency", "eventual"]);
    one.fill("c", plane(), &points(300)).await;
    let snapshot = two.get("c/snapshot").await.bytes;
    let distance = async |server: &Server| {
        server.post("c/search", json!({"vector": [-3, -4], "k": 1})).await.json["hits"][0]["distance"].as_f64()
    };
    two.patch("c", json!({"space": {"p": 1}})).await.expect(200);
    assert_eq!(distance(&three).await, Some(7.0));
    until("the settings arrived", async || distance(&eventual).await == Some(7.0)).await;

    // The name is never free during a restore, so no search may miss it.
    let restores = async {
        for _ in 0..10 {
            three.put_file("c/snapshot", snapshot.clone()).await.expect(200);
            assert_eq!(distance(&one).await, Some(5.0));
        }
    };
    let searches = async {
        loop {
            assert_eq!(ids(&nearest(&two, 0).await.expect(200)), ["p0"]);
            assert_eq!(
                two.get("/v1/collections").await.expect(200)["collections"][0]["items"],
                300
            );
        }
    };
    tokio::select! { () = restores => {}, () = searches => {} }
    until("the restore arrived", async || distance(&eventual).await == Some(5.0)).await;

    one.delete("c").await.expect(204);
    assert_eq!(two.get("/v1/collections").await.expect(200)["collections"], json!([]));
    until("the drop arrived", async || eventual.get("c").await.status == 404).await;
    two.put("c", json!({"space": {"kind": "edit"}})).await.expect(201);
    let namesake = three.get("c").await.expect(200);
    assert_eq!((&namesake["items"], &namesake["space"]["kind"]), (&json!(0), &json!("edit")));
    postgres::drop_database(&url).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn one_of_the_copies_sent_to_several_replicas_is_stored() {
    let (url, replicas) = cluster().await;
    replicas[0].put("c", plane()).await.expect(201);
    for round in 0..20 {
        let copy = async |copy: usize| {
            let path = format!("c/items/{round}-{copy}?unless_within=1");
            replicas[copy % 3].put(&path, json!({"vector": [10 * round, 0]})).await.status
        };
        let mut statuses = join_all((0..6).map(copy)).await;
        statuses.sort_unstable();
        assert_eq!(statuses, [201, 409, 409, 409, 409, 409]);
    }
    assert_eq!(replicas[1].get("c").await.expect(200)["items"], 20);
    postgres::drop_database(&url).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn snapshots_and_exports_go_from_sqlite_to_postgresql_and_back() {
    let url = postgres::create_database().await;
    let (first, shared, last) = (Server::start(), replica(&url, &[]), Server::start());
    for seed in 0..5 {
        first
            .put_file(&format!("c/items/{seed}?metadata={{\"n\":{seed}}}"), png(picture(seed)))
            .await
            .expect(201);
    }
    first.put_file("e/snapshot", first.get("c/snapshot").await.bytes).await.expect(201);
    let export = first.get("c/export").await.bytes;
    let hits = first.post_file("c/search", png(picture(9))).await.expect(200)["hits"].take();
    for (from, to) in [(&first, &shared), (&shared, &last)] {
        to.put_file("c/snapshot", from.get("c/snapshot").await.bytes).await.expect(201);
        to.put("e", json!({})).await.expect(201);
        let import = to
            .request(Method::POST, "e/items")
            .header(header::CONTENT_TYPE, "application/x-ndjson");
        assert_eq!(
            send(import.body(from.get("e/export").await.bytes)).await.expect(200)["stored"],
            5
        );
        assert_eq!(to.get("c/export").await.bytes, export);
        assert_eq!(to.get("e/export").await.bytes, export);
        assert_eq!(to.post_file("c/search", png(picture(9))).await.expect(200)["hits"], hits);
    }
    postgres::drop_database(&url).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_cut_off_replica_is_never_stale_unless_allowed_and_recovers() {
    let url = postgres::create_database().await;
    let (relay, other) = (Relay::to(&url).await, replica(&url, &[]));
    other.fill("c", plane(), &points(1)).await;
    let (strong, eventual) =
        (replica(&relay.url, &[]), replica(&relay.url, &["--consistency", "eventual"]));
    for (fault, before, id, x) in [(Link::Down, "p0", "a", 10), (Link::Silent, "a", "b", 20)] {
        until_readiness(&strong, 200).await;
        until_readiness(&eventual, 200).await;
        relay.set(fault);
        put_at(&other, id, x).await.expect(201);
        let (read, write) = tokio::join!(nearest(&strong, x), put_at(&eventual, "refused", x));
        assert!(read.headers.contains_key(header::RETRY_AFTER));
        assert_eq!((read.status, write.status), (503, 503));
        until_readiness(&strong, 503).await;
        strong.get("/livez").await.expect(200);
        eventual.get("/readyz").await.expect(200);
        eventual.get("/v1/collections").await.expect(200);
        assert_eq!(ids(&nearest(&eventual, x).await.expect(200)), [before]);

        relay.set(Link::Up);
        until_readiness(&strong, 200).await;
        assert_eq!(ids(&nearest(&strong, x).await.expect(200)), [id]);
        until("the write arrived", async || ids(&nearest(&eventual, x).await.expect(200)) == [id])
            .await;
    }
    postgres::drop_database(&url).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_replica_waits_for_its_database_and_is_ready_only_once_caught_up() {
    let url = postgres::create_database().await;
    let relay = Relay::to(&url).await;
    relay.set(Link::Down);
    // Under `eventual`, nothing but readiness keeps an old answer from a client.
    let mut late = replica(&relay.url, &["--consistency", "eventual"]);
    late.get("/livez").await.expect(200);
    for path in ["/readyz", "/v1/collections", "c"] {
        late.get(path).await.expect(503);
    }
    relay.set(Link::Up);
    until_readiness(&late, 200).await;
    late.fill("c", plane(), &points(300)).await;
    late.post("c/snapshot", json!({})).await.expect(200);
    late.kill();

    let other = replica(&url, &[]);
    other.post("c/items", points(3000).into()).await.expect(200);
    other.delete("c/items/p0").await.expect(204);
    // As after a long absence, the log no longer reaches back to its snapshot.
    postgres::run(&url, "DELETE FROM positions; DELETE FROM removals").await;
    late.restart();
    for server in [&late, &replica(&url, &["--consistency", "eventual"])] {
        until_readiness(server, 200).await;
        let answer = nearest(server, 0).await.expect(200);
        assert_eq!((ids(&answer), &answer["stats"]["items"]), (vec!["p1"], &json!(2999)));
        assert!(
            answer["stats"]["distance_computations"].as_u64().unwrap() < 300,
            "it has no index yet: {answer}"
        );
    }
    postgres::drop_database(&url).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_locked_or_unreadable_collection_holds_up_nothing_else() {
    let (url, [one, two, _]) = cluster().await;
    one.fill("c", plane(), &points(1)).await;
    one.fill("doomed", plane(), &points(1)).await;
    // As a replica would that froze in the middle of a commit.
    let mut frozen = PgConnection::connect(url.as_str()).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT FROM collections FOR UPDATE").execute(&mut frozen).await.unwrap();
    let meanwhile = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        until("both wait", async || postgres::run(&url, waiting).await == Some(2)).await;
        two.put("c", plane()).await.expect(200);
        one.fill("new", plane(), &points(2)).await;
        assert_eq!(two.get("/v1/collections").await.expect(200)["collections"][2]["items"], 2);
        frozen.close().await.unwrap();
    };
    let (written, dropped, ()) =
        tokio::join!(put_at(&two, "a", 5), two.delete("doomed"), meanwhile);
    assert_eq!((written.status, dropped.status), (201, 204));

    let eventual = replica(&url, &["--consistency", "eventual"]);
    until_readiness(&eventual, 200).await;
    let newer = r#"INSERT INTO collections (uuid, name, state, version, token, touched, had_thumbnails, definition)
        VALUES (gen_random_uuid(), 'a', 'named', 0, 0, 0, 0, '{"space": {"kind": "future"}}')"#;
    postgres::run(&url, newer).await;
    postgres::run(&url, "NOTIFY lookalike, 'newer a'").await;
    put_at(&one, "b", 9).await.expect(201);
    until("the write arrived", async || ids(&nearest(&eventual, 9).await.expect(200)) == ["b"])
        .await;
    two.get("a").await.refused(400, "newer lookalike");
    until("it was noticed", async || one.log.lock().unwrap().contains("cannot open a collection"))
        .await;
    one.get("/readyz").await.expect(200);
    postgres::drop_database(&url).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_stopping_server_fails_readiness_and_serves_through_its_delay() {
    let server = Server::with(&["--shutdown-delay", "600"]);
    until_readiness(&server, 200).await;
    assert!(
        std::process::Command::new("kill")
            .arg(server.process.id().to_string())
            .status()
            .unwrap()
            .success()
    );
    until_readiness(&server, 503).await;
    server.put("c", plane()).await.expect(201);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn every_replica_builds_an_announced_index_before_the_settings_change() {
    let url = postgres::create_database().await;
    let [one, other] = [replica(&url, &[]), replica(&url, &[])];
    let cubic = json!({"space": {"kind": "lp", "dims": 2, "p": 3}});
    one.fill("c", plane(), &points(3000)).await;
    // As if a replica had announced it and were still building it.
    let settings = one.put("model", cubic.clone()).await.expect(201);
    let index = json!({"bound": "triangle", "pivots": settings["index"]["pivots"]});
    let upcoming =
        json!({"upcoming": [{"descriptor": 0, "space": settings["space"], "index": index}]});
    let announce = format!(
        "UPDATE collections SET definition = definition::jsonb || '{upcoming}', token = token + 1
        WHERE name = 'c'"
    );
    postgres::run(&url, &announce).await;
    other.settle("c").await;

    let rebuilds = async || crate::load::metric(&other, "lookalike_rebuilds_total").await;
    let before = rebuilds().await;
    one.patch("c", cubic).await.expect(200);
    let found = nearest(&other, 7).await.expect(200);
    assert!(found["stats"]["distance_computations"].as_u64() < Some(1000), "{found}");
    other.settle("c").await;
    assert_eq!(rebuilds().await, before);
    postgres::drop_database(&url).await;
}
