//! Keys, origins and host names.

use serde_json::{Value, json};

use crate::harness::{Method, Reply, Server, picture, png, send};
use crate::process::refusal;

const ADMIN: &str = "admin-secret-1";
const SEARCH: &str = "search-secret-2";
const SHOP: &str = "https://shop.example";

async fn call(
    server: &Server,
    key: &str,
    method: Method,
    path: &str,
    body: impl Into<reqwest::Body>,
) -> Reply {
    send(server.request(method, path).bearer_auth(key).body(body)).await
}

async fn ask(server: &Server, key: &str, path: &str, body: Value) -> Reply {
    send(server.request(Method::POST, path).bearer_auth(key).json(&body)).await
}

async fn with_keys(args: &[&str]) -> Server {
    let server = Server::with(&[&["--admin-key", ADMIN, "--search-key", SEARCH], args].concat());
    for (seed, path) in
        (0..).zip(["photos/items/a", "photos/items/b%2F%C3%A9%20%3F", "private/items/a"])
    {
        call(&server, ADMIN, Method::PUT, path, png(picture(seed))).await.expect(201);
    }
    server
}

#[tokio::test]
async fn every_documented_call_needs_the_key_of_its_role() {
    let server = with_keys(&[]).await;
    let (document, mut guarded) = (server.get("/openapi.json").await.expect(200), 0);
    for (route, operations) in document["paths"].as_object().unwrap() {
        let path = route.replace("{collection}", "photos").replace("{id}", "a");
        for method in operations.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let keyless = send(server.request(method.clone(), &path)).await;
            if ["/livez", "/readyz"].contains(&route.as_str()) {
                keyless.expect(200);
                continue;
            }
            assert_eq!(keyless.headers["www-authenticate"], "Bearer", "{method} {route}");
            keyless.refused(401, "Authorization: Bearer");
            call(&server, &ADMIN[1..], method.clone(), &path, "").await.refused(401, "key");
            let searching = call(&server, SEARCH, method, &path, "").await;
            let allowed = ["/search", "/search/batch", "/compare", "/extract"]
                .iter()
                .any(|end| route.ends_with(end));
            searching.expect(if allowed { 400 } else { 403 });
            guarded += 1;
        }
    }
    assert!(guarded > 20);
    call(&server, SEARCH, Method::GET, "photos/items/delete", "").await.refused(403, "admin key");
    assert_eq!(call(&server, ADMIN, Method::GET, "photos", "").await.expect(200)["items"], 2);
    call(&server, ADMIN, Method::GET, "/metrics", "").await.expect(200);
    server.get("/docs").await.expect(200);
}

#[tokio::test]
async fn a_search_key_searches_only_its_collections_and_never_scans() {
    let server = with_keys(&["--search-collection", "photos"]).await;
    let (query, scan) = (json!({"id": "a"}), json!({"id": "a", "strategy": "scan"}));
    ask(&server, SEARCH, "photos/search", query.clone()).await.expect(200);
    ask(&server, SEARCH, "photos/compare", json!({"a": query, "b": query})).await.expect(200);
    call(&server, SEARCH, Method::POST, "photos/extract", png(picture(5))).await.expect(200);
    for path in ["private/search", "%70rivate/search", "missing/search"] {
        ask(&server, SEARCH, path, query.clone()).await.refused(403, "admin key");
    }
    ask(&server, SEARCH, "photos/search", scan.clone()).await.refused(403, "scan");
    ask(&server, SEARCH, "photos/search?strategy=scan", query.clone()).await.refused(403, "scan");
    ask(&server, SEARCH, "photos/search/batch", json!({"queries": [query, scan]}))
        .await
        .refused(403, "scan");
    ask(&server, ADMIN, "private/search", scan).await.expect(200);
}

#[tokio::test]
async fn a_signed_link_opens_one_thumbnail() {
    let server = with_keys(&[]).await;
    let answer = ask(&server, SEARCH, "photos/search", json!({"id": "a"})).await.expect(200);
    let link = answer["hits"][0]["thumbnail"].as_str().unwrap();
    let thumbnail = server.get(link).await;
    assert_eq!(image::guess_format(&thumbnail.bytes).unwrap(), image::ImageFormat::Jpeg);
    let (path, signed) = link.split_once('?').unwrap();
    server.get(path).await.refused(401, "key");
    for altered in [
        format!("photos/items/a/thumbnail?{signed}"),
        link.replace("photos", "private"),
        link.replace("expires=", "expires=9"),
        link[..link.len() - 1].to_owned(),
    ] {
        server.get(&altered).await.refused(403, "link");
    }
    server.get(&link.replace("/thumbnail", "")).await.refused(401, "key");
}

#[tokio::test]
async fn a_web_page_can_neither_read_nor_write_a_keyless_server() {
    let server = Server::start();
    server.put_file("photos/items/a", png(picture(0))).await.expect(201);
    let origins = [SHOP, "null", "http://localhost:1", "http://127.0.0.1"]
        .map(|origin| ("origin", origin, "--cors"));
    let hosts =
        ["shop.example", "localhost.shop.example:7373", "127.0.0.1.shop.example", "0.0.0.0:7373"];
    for (name, value, mend) in
        origins.into_iter().chain(hosts.map(|host| ("host", host, "--admin-key")))
    {
        for method in [Method::GET, Method::DELETE, Method::OPTIONS] {
            let reply = send(server.request(method, "photos/items/a").header(name, value)).await;
            assert!(!reply.headers.contains_key("access-control-allow-origin"));
            reply.refused(403, mend);
        }
    }
    let get = || server.request(Method::GET, "photos/items/a/thumbnail");
    for host in ["localhost", "LOCALHOST:80", "127.0.0.1:7373", "[::1]:7373"] {
        send(get().header("host", host)).await.expect(200);
    }
    let own = send(get().header("origin", &server.url)).await;
    assert_eq!(own.headers["cross-origin-resource-policy"], "same-origin");
    own.expect(200);
}

#[tokio::test]
async fn an_allowed_origin_gets_cors_headers_on_preflights_and_errors() {
    let keyed = with_keys(&["--cors-origin", "https://Shop.example/"]).await;
    let keyless = Server::with(&["--cors-origin", SHOP]);
    for server in [&keyed, &keyless] {
        let from = |origin, method, path| server.request(method, path).header("origin", origin);
        let preflight = |origin| {
            let request = from(origin, Method::OPTIONS, "photos/search");
            request
                .header("access-control-request-method", "POST")
                .header("access-control-request-headers", "authorization")
        };
        let allowed = send(preflight(SHOP)).await;
        assert_eq!(allowed.headers["access-control-allow-origin"], SHOP);
        assert_eq!(allowed.headers["access-control-allow-headers"], "authorization");
        allowed.expect(200);
        assert!(
            !send(preflight("https://other.example"))
                .await
                .headers
                .contains_key("access-control-allow-origin")
        );
        for (method, path) in
            [(Method::GET, "missing"), (Method::GET, "/nothing"), (Method::PUT, "photos/search")]
        {
            for key in ["", SEARCH, ADMIN] {
                let reply = send(from(SHOP, method.clone(), path).bearer_auth(key)).await;
                assert!(
                    reply.status >= 400 && reply.headers["access-control-allow-origin"] == SHOP,
                    "{reply:?}"
                );
            }
        }
    }
    send(keyed.request(Method::GET, "photos").bearer_auth(ADMIN).header("host", "shop.example"))
        .await
        .expect(200);
}

#[tokio::test]
async fn logs_are_json_with_request_ids_and_hold_no_secret() {
    let mut server = with_keys(&["--log", "trace", "--log-format", "json"]).await;
    let answer = ask(&server, SEARCH, "photos/search", json!({"id": "a"})).await.expect(200);
    let link = answer["hits"][0]["thumbnail"].as_str().unwrap();
    assert_eq!(server.get(link).await.headers["x-request-id"].len(), 16);
    let wrong = send(
        server
            .request(Method::GET, "photos")
            .bearer_auth("wrong-secret")
            .header("x-request-id", "my-7"),
    );
    assert_eq!(wrong.await.headers["x-request-id"], "my-7");
    server.stop().await;
    let log = server.log.lock().unwrap().clone();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["id"] == "my-7" && line["status"] == 401));
    assert!(!log.contains("-secret") && !log.contains(link.rsplit('=').next().unwrap()));
}

#[test]
fn unsafe_settings_are_refused_with_their_remedy() {
    let data = tempfile::TempDir::new().unwrap();
    for (args, remedy) in [
        (&["--listen", "0.0.0.0:0"][..], "LOOKALIKE_ADMIN_KEY"),
        (&["--listen", "[::]:0", "--admin-key", ""], "LOOKALIKE_ADMIN_KEY"),
        (&["--search-key", SEARCH], "--admin-key"),
        (&["--search-key", ADMIN, "--admin-key", ADMIN], "different"),
        (&["--admin-key", "a spaced-secret"], "no spaces"),
        (&["--cors-origin", "*"], "--admin-key"),
        (&["--cors-origin", "shop.example"], "https://shop.example"),
        (&["--database-url", "postgres://user:db-secret@localhost:port/db"], "must look like"),
    ] {
        let said = refusal(data.path(), args);
        assert!(said.contains(remedy) && !said.contains("-secret"), "{args:?}: {said}");
    }
}
