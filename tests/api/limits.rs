//! Limits, overload, slow clients and shutdown.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::harness::{Method, Server, picture, png, send};
use crate::wire::Wire;

const MIB: usize = 1 << 20;
const CHUNKED: &str = "Transfer-Encoding: chunked";
const NDJSON: &str = "Content-Type: application/x-ndjson";
const PUT_PHOTO: &str = "PUT /v1/collections/photos/items/a";
const POST_WORDS: &str = "POST /v1/collections/words/items";

/// A picture of exactly this size, since what follows a file's end is ignored.
fn padded(size: usize) -> Vec<u8> {
    let mut file = png(picture(1));
    file.resize(size, 0);
    file
}

fn form(file: Vec<u8>) -> Form {
    Form::new().part("file", Part::bytes(file).file_name("a"))
}

async fn with_words(args: &[&str]) -> Server {
    let server = Server::with(args);
    server
        .fill("words", json!({"space": {"kind": "edit"}}), &[json!({"id": "a", "text": "a"})])
        .await;
    server
}

#[tokio::test]
async fn a_body_may_reach_the_limit_but_not_pass_it() {
    let server = with_words(&["--max-body-mb", "1"]).await;
    for size in [MIB, MIB + 1] {
        let mut chunked = Wire::begin(&server, PUT_PHOTO, &[CHUNKED]).await;
        for chunk in padded(size).chunks(70_000).chain([&[][..]]) {
            chunked.chunk(chunk).await;
        }
        let item = format!(r#"{{"id":"b","text":"b"{}}}"#, " ".repeat(size - 21));
        let bulk = server
            .request(Method::POST, "words/items")
            .header("content-type", "application/x-ndjson");
        for reply in [
            chunked.reply().await,
            server.put_file("photos/items/a", padded(size)).await,
            server.post_file("photos/search", padded(size)).await,
            send(server.request(Method::PUT, "photos/items/a").multipart(form(padded(size)))).await,
            send(server.request(Method::POST, "photos/items").multipart(form(padded(size)))).await,
            send(bulk.body(format!("{item}\n").repeat(3))).await,
        ] {
            if size == MIB {
                assert!(reply.status < 300 && reply.json["errors"][0].is_null(), "{reply:?}");
            } else {
                reply.refused(413, "1048576 bytes");
            }
        }
    }
    // The refusal needs only the head, and also reaches a client that sends everything first.
    let mut eager = Wire::begin(&server, PUT_PHOTO, &["Content-Length: 20000000"]).await;
    eager.send(vec![0; 20_000_000]).await;
    eager.reply().await.refused(413, "1 MiB");
    Wire::begin(&server, PUT_PHOTO, &["Content-Length: 1000000000000"])
        .await
        .reply()
        .await
        .refused(413, "1 MiB");
}

#[tokio::test]
async fn a_file_of_64_mib_fits_a_container_of_1_gib() {
    let server = Server::with(&["--memory-mb", "1024"]);
    server.put_file("photos/items/a", padded(64 * MIB)).await.expect(201);
    send(server.request(Method::POST, "photos/search").multipart(form(padded(64 * MIB))))
        .await
        .expect(200);
}

#[tokio::test]
async fn what_could_never_fit_in_memory_is_refused() {
    let server = with_words(&["--memory-mb", "64"]).await;
    server.put_file("photos/items/a", padded(8 * MIB + 1)).await.refused(413, "8 MiB");
    let empties = json!({"queries": vec![json!({}); 20_000]});
    server.post("words/search/batch", empties).await.refused(413, "parsing this JSON");
    let points = json!([{"id": "b", "series": vec![[0]; 100_000]}]);
    server.post("words/items", points).await.refused(413, "parsing this JSON");
    let mut endless = Wire::begin(
        &server,
        POST_WORDS,
        &[CHUNKED, "Content-Type: multipart/form-data; boundary=x"],
    )
    .await;
    endless.chunk(&vec![b'a'; 2 * MIB]).await;
    endless.reply().await.refused(400, "boundary");
}

#[tokio::test]
async fn every_failure_has_the_one_shape_and_names_its_cause() {
    let server = with_words(&[]).await;
    server.put("sigs", json!({"space": {"kind": "sqfd", "dims": 1}})).await.expect(201);
    server.get("/v1/nothing").await.refused(404, "/docs");
    server.get("missing").await.refused(404, "`missing`");
    server.get("a.b").await.refused(400, "1 to 64");
    server.get("words/items/%FF").await.refused(400, "UTF-8");
    server.get("words/items?limit=x").await.refused(400, "limit");
    server.get("words/search").await.refused(405, "GET");
    server.post("/livez", json!({})).await.refused(405, "POST");
    server.post("/openapi.json", json!({})).await.refused(405, "POST");
    server.put("words", json!({})).await.refused(409, "other settings");
    server.put_file("photos/items/a", "").await.refused(400, "empty");
    server.put_file("photos/items/a", r#"{"text": "a"}"#).await.refused(415, "Content-Type");
    server.put_file("photos/items/a", png(picture(0))[..200].to_vec()).await.refused(400, "PNG");
    let typed =
        |kind| server.request(Method::POST, "words/search").header("content-type", kind).body("{");
    send(typed("application/json")).await.refused(400, "EOF");
    send(typed("multipart/form-data")).await.refused(400, "boundary");
    send(typed("multipart/form-data; boundary=x")).await.refused(400, "multipart");
    send(typed("application/json").header("content-encoding", "gzip")).await.refused(415, "gzip");
    let mut broken = Wire::begin(&server, PUT_PHOTO, &[CHUNKED]).await;
    broken.send("zz\r\n").await;
    broken.reply().await.refused(400, "broke off");

    let nested =
        |key: &str, depth| (0..depth).fold(json!({"a": 1}), |inner, _| json!({key: inner}));
    let item =
        |metadata: Value| server.put("words/items/b", json!({"text": "b", "metadata": metadata}));
    item(json!({"a": "x".repeat(65_528)})).await.expect(201);
    item(json!({"a": "x".repeat(65_529)})).await.refused(413, "65536");
    item(nested("a", 32)).await.refused(413, "32 levels");
    let filter =
        |filter: Value| server.post("words/search", json!({"text": "b", "filter": filter}));
    filter(nested("$not", 17)).await.refused(413, "16 levels");
    filter(json!({"$or": vec![json!({"a": 1}); 257]})).await.refused(413, "256 conditions");
    filter(json!({"a": "x".repeat(256 << 10)})).await.refused(413, "262144");
    server
        .post("words/search/batch", json!({"queries": vec![json!({"id": "a"}); 1001]}))
        .await
        .refused(413, "1000");
    let centroids = json!({"signature": {"weights": vec![1; 4097], "centroids": vec![[1]; 4097]}});
    server.put("sigs/items/a", centroids).await.refused(413, "4096");
    let quoted = server.post("words/search", json!({"text": "a", "k": "é".repeat(MIB)})).await;
    assert!(quoted.bytes.len() < 2000);
    quoted.refused(400, "expected usize");
}

#[tokio::test]
async fn a_full_upload_queue_answers_503_and_starves_nothing_else() {
    let server = with_words(&["--memory-mb", "64"]).await;
    server.put_file("photos/items/a", padded(MIB)).await.expect(201);
    let length = format!("Content-Length: {}", 8 * MIB);
    let mut holder = Wire::admitted(&server, PUT_PHOTO, &[&length]).await;
    let mut flood = vec![];
    for _ in 0..513 {
        flood.push(Wire::begin(&server, PUT_PHOTO, &[&length, "Expect: 100-continue"]).await);
    }
    let (first, ..) =
        futures_util::future::select_all(flood.iter_mut().map(|wire| Box::pin(wire.reply()))).await;
    assert_eq!(first.headers["retry-after"], "1");
    first.refused(503, "try again");
    server.get("/readyz").await.expect(200);
    server.post_file("photos/search", padded(MIB)).await.expect(200);
    server.put("words/items/b", json!({"text": "b"})).await.expect(201);
    drop(flood);
    holder.send(padded(8 * MIB)).await;
    holder.reply().await.expect(200);
}

#[tokio::test]
async fn bodies_of_unknown_length_do_not_wait_on_each_other() {
    let (server, file) = (Server::with(&["--memory-mb", "64"]), padded(7 * MIB));
    let mut wires = vec![];
    for _ in 0..4 {
        let mut wire = Wire::admitted(&server, PUT_PHOTO, &[CHUNKED]).await;
        wire.chunk(&file[..2 * MIB]).await;
        wires.push(wire);
    }
    let finish = async |mut wire: Wire| {
        wire.chunk(&file[2 * MIB..]).await;
        wire.chunk(&[]).await;
        wire.reply().await
    };
    for reply in join_all(wires.into_iter().map(finish)).await {
        assert!(reply.status < 300, "{reply:?}");
    }
}

#[tokio::test]
async fn sigterm_lets_running_requests_finish_and_exits_0() {
    let mut server = with_words(&[]).await;
    let (silent, mut idle) =
        (Wire::open(&server).await, Wire::begin(&server, "GET /livez", &[]).await);
    idle.reply().await.expect(200);
    let mut running = Wire::admitted(&server, POST_WORDS, &[CHUNKED, NDJSON]).await;
    running.chunk(b"{\"id\":\"b\",\"text\":\"b\"}\n").await;
    server.terminate();
    assert!(idle.closes_within(10).await);
    running.chunk(br#"{"id":"c","text":"c"}"#).await;
    running.chunk(&[]).await;
    assert_eq!(running.reply().await.expect(200)["stored"], 2);
    server.exited().await;
    drop(silent);
    server.restart();
    assert_eq!(server.get("words").await.expect(200)["items"], 3);
}

#[tokio::test]
async fn metrics_cover_what_operators_watch() {
    let server = with_words(&[]).await;
    server.post("words/search", json!({"text": "b"})).await.expect(200);
    let text = String::from_utf8(server.get("/metrics").await.bytes.into()).unwrap();
    for line in [
        r#"request_duration_seconds_count{method="POST",route="/v1/collections/{collection}/search",status="200"} 1"#,
        "distance_computations_total 1",
        "rebuilds_total 0",
        r#"queue_depth{queue="search"} 0"#,
        r#"items{collection="words"} 1"#,
        r#"snapshot_age_seconds{collection="words"} "#,
    ] {
        assert!(text.contains(&format!("\nlookalike_{line}")), "{line} is not in {text}");
    }
}

#[tokio::test]
#[ignore = "waits for 77 s"]
async fn slow_clients_time_out_but_an_idle_connection_outlasts_a_load_balancer() {
    let server = with_words(&[]).await;
    let silent = async { assert!(Wire::open(&server).await.closes_within(35).await) };
    let half_a_head = async {
        let mut wire = Wire::open(&server).await;
        wire.send("GET /livez HTTP/1.1\r\n").await;
        assert!(wire.closes_within(80).await);
    };
    let trickle = async |call: &str, kind: &str| {
        let (mut wire, started) =
            (Wire::begin(&server, call, &["Content-Length: 9999", kind]).await, Instant::now());
        for _ in 0..6 {
            wire.send("{").await;
            sleep(Duration::from_millis(4900)).await;
        }
        wire.reply().await.refused(408, "30 s");
        assert!(wire.closes_within(10).await && started.elapsed().as_secs() < 40);
    };
    let steady = async {
        let mut wire = Wire::begin(&server, POST_WORDS, &[CHUNKED, NDJSON]).await;
        for _ in 0..3 {
            wire.chunk(b"{\"id\":\"b\",\"text\":\"b\"}\n").await;
            sleep(Duration::from_secs(20)).await;
        }
        wire.chunk(&[]).await;
        assert_eq!(wire.reply().await.expect(200)["stored"], 3);
    };
    let idle = async {
        let mut wire = Wire::begin(&server, "GET /livez", &[]).await;
        wire.reply().await.expect(200);
        assert!(!wire.closes_within(61).await);
        wire.head("GET /livez", &[]).await;
        wire.reply().await.expect(200);
    };
    let stalled_at_shutdown = async {
        let mut server = Server::start();
        let _stalled = Wire::admitted(&server, PUT_PHOTO, &[CHUNKED]).await;
        server.terminate();
        sleep(Duration::from_secs(30)).await;
        assert!(server.process.try_wait().unwrap().is_some_and(|status| status.success()));
    };
    let restore = "PUT /v1/collections/words/snapshot";
    let trickles = join_all([PUT_PHOTO, POST_WORDS, restore].map(|call| trickle(call, NDJSON)));
    tokio::join!(silent, half_a_head, trickles, steady, idle, stalled_at_shutdown);
}
