//! What HTTP clients and load balancers expect.

use std::process::Command;

use axum::body::Body;
use axum::http::{Request, Response};
use http_body_util::BodyExt;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use crate::harness::{Method, Server, binary, ids, picture, png, send};
use crate::wire::Wire;

#[tokio::test]
async fn a_file_name_may_be_given_in_the_extended_form() {
    let server = Server::start();
    server.put("c", json!({})).await.expect(201);
    let names = [
        ("filename*=UTF-8''my%20caf%C3%A9.jpg", "my café.jpg"),
        ("filename=\"=?utf-8?B?w6k=?=\"; filename*=utf-8''%C3%A9", "é"),
        ("FILENAME*=iso-8859-1'de'%FC.png; filename=u.png", "ü.png"),
        ("filename=\"a; filename*=utf-8''b\"", "a; filename*=utf-8''b"),
    ];
    for (parameters, id) in names {
        let head =
            format!("--X\r\nContent-Disposition: form-data; name=file; {parameters}\r\n\r\n");
        let body = [head.as_bytes(), &png(picture(1)), b"\r\n--X--\r\n"].concat();
        let request = server.request(Method::POST, "c/items").body(body);
        let answer = send(request.header("content-type", "multipart/form-data; boundary=X")).await;
        assert_eq!(answer.expect(200)["stored"], 1);
        let found = server.post_file("c/search", png(picture(1))).await.expect(200);
        assert!(ids(&found).contains(&id), "{found}");
    }
}

#[tokio::test]
async fn an_idle_connection_lasts_as_long_as_the_flag_says() {
    let server = Server::with(&["--keep-alive", "1"]);
    let mut wire = Wire::begin(&server, "GET /livez", &[]).await;
    wire.reply().await.expect(200);
    assert!(wire.closes_within(20).await);

    // A request that takes longer is not idle.
    let mut wire = Wire::admitted(&server, "PUT /v1/collections/c", &["Content-Length: 2"]).await;
    assert!(!wire.closes_within(3).await);
    wire.send("{}").await;
    wire.reply().await.expect(201);
}

async fn over_http2(server: &Server) -> SendRequest<Body> {
    let stream = TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
    let handshake = http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
    let (sender, connection) = handshake.await.unwrap();
    tokio::spawn(connection);
    sender
}

async fn call(
    sender: &SendRequest<Body>,
    method: Method,
    url: &str,
    body: Vec<u8>,
) -> Response<Value> {
    let request = Request::builder().method(method).uri(url).body(body.into()).unwrap();
    let (head, body) = sender.clone().send_request(request).await.unwrap().into_parts();
    let json = serde_json::from_slice(&body.collect().await.unwrap().to_bytes());
    Response::from_parts(head, json.unwrap_or_default())
}

#[tokio::test]
async fn http2_is_spoken_without_tls() {
    let mut server = Server::start();
    server.put("c", json!({})).await.expect(201);
    let sender = over_http2(&server).await;
    let collection = format!("{}/v1/collections/c", server.url);
    let upload = async |seed: u64| {
        // Longer than a stream's window.
        let file = [png(picture(seed)), vec![0; 1 << 20]].concat();
        call(&sender, Method::PUT, &format!("{collection}/items/{seed}"), file).await.status()
    };
    assert_eq!(futures_util::future::join_all((0..8).map(upload)).await, [201; 8]);
    let found = call(&sender, Method::POST, &format!("{collection}/search"), png(picture(3))).await;
    assert_eq!(ids(found.body())[0], "3");

    let rebound = call(&sender, Method::GET, "http://shop.example/v1/collections", vec![]).await;
    assert_eq!(rebound.body()["code"], "forbidden_host");
    server.stop().await;
}

#[test]
#[ignore = "needs curl, and IPv6 on loopback"]
fn the_unspecified_ipv6_address_takes_both_families() {
    let data = tempfile::tempdir().unwrap();
    let port = std::net::TcpListener::bind("[::]:0").unwrap().local_addr().unwrap().port();
    let mut server = binary();
    server.args(["--listen", &format!("[::]:{port}"), "--log", "error", "--admin-key"]);
    server.arg(uuid::Uuid::new_v4().to_string()).arg("--data-dir").arg(data.path());
    let mut server = server.spawn().unwrap();
    let answers = ["127.0.0.1", "[::1]"].map(|host| {
        let mut curl = Command::new("curl");
        curl.args([
            "-sf",
            "--noproxy",
            "*",
            "--http2-prior-knowledge",
            "--retry",
            "5",
            "--retry-connrefused",
        ]);
        curl.arg(format!("http://{host}:{port}/livez")).output().unwrap().status.success()
    });
    server.kill().unwrap();
    server.wait().unwrap();
    assert_eq!(answers, [true; 2]);
}
