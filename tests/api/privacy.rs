//! What a search key and a token can learn.

use serde_json::{Value, json};

use crate::harness::{Method, Reply, Server, ids, picture, png, send};

const ADMIN: &str = "admin-key";
const SEARCH: &str = "search-key";

fn start() -> Server {
    Server::with(&["--admin-key", ADMIN, "--search-key", SEARCH])
}

async fn call(server: &Server, key: &str, method: Method, path: &str, body: &Value) -> Reply {
    send(server.request(method, path).bearer_auth(key).json(body)).await
}

async fn admin(server: &Server, method: Method, path: &str, body: Value) -> Value {
    let reply = call(server, ADMIN, method, path, &body).await;
    assert!(reply.status < 300, "{reply:?}");
    reply.json
}

async fn search(server: &Server, key: &str, query: Value) -> Reply {
    call(server, key, Method::POST, "shop/search", &query).await
}

async fn token(server: &Server, request: Value) -> String {
    admin(server, Method::POST, "/v1/tokens", request).await["token"].as_str().unwrap().into()
}

fn file(seed: u64) -> String {
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, png(picture(seed)))
}

/// Two worlds agree in all that is public to Ada, and differ in everything else.
async fn world(secret: u64, hides_others: bool) -> Server {
    let server = start();
    let public =
        json!({"metadata": ["title", "price", "size.width"], "filter": {"published": true}});
    let own = json!({"own": {"space": {"kind": "dtw"}}});
    admin(&server, Method::PUT, "shop", json!({"public": public, "descriptors": own})).await;
    let item = |id: String, seed: u64, published: bool, owner: &str| {
        let metadata = json!({
            "title": id, "price": seed % 3, "published": published, "owner": owner,
            "cost": format!("marker-{secret}-{seed}"), "size": {"width": 1, "depth": secret},
        });
        json!({"id": id, "file": file(seed), "metadata": metadata})
    };
    let mut items: Vec<_> = (0..6).map(|n| item(format!("shown-{n}"), n, true, "ada")).collect();
    for n in 0..3 * secret {
        let mut hidden = item(format!("marker-{n}"), 10 * secret + n, false, "ada");
        hidden["descriptors"] = json!({"own": {"series": [vec![0; secret as usize]]}});
        items.push(hidden);
        if hides_others {
            items.push(item(format!("marker-other-{n}"), n, true, "grace"));
        }
    }
    admin(&server, Method::POST, "shop/items", items.into()).await;
    server
}

fn questions() -> Vec<(Method, String, Value)> {
    let mut subjects = vec![
        json!({"file": file(0), "orientations": "mirror"}),
        json!({"file": file(1), "crop": [0, 0, 0.5, 1], "aspect": "layout"}),
        json!({"palette": [{"color": "#3060c0"}]}),
        json!({"series": [[1]], "using": "own"}),
    ];
    for id in ["shown-0", "marker-0", "marker-4", "marker-other-4", "absent"] {
        subjects.extend([json!({"id": id}), json!({"id": id, "using": "own"})]);
        subjects.push(json!({"blend": [{"id": "shown-1"}, {"id": id, "weight": -1}]}));
    }
    let mut options = vec![
        json!({"k": 100}),
        json!({"radius": 100, "k": 5, "offset": 1}),
        json!({"strategy": "scan"}),
        json!({"match": "copy"}),
        json!({"match": "identical"}),
        json!({"filter": {"$id": {"$prefix": "marker"}}}),
        json!({"filter": {"$or": [{"price": 1}, {"$not": {"cost": {"$contains": "-1-"}}}]}}),
        json!({"filter": {"size": {"width": 1, "depth": 1}}}),
    ];
    for field in
        ["price", "cost", "size", "size.width", "size.depth", "owner", "source", "*", "$id"]
    {
        options.push(json!({"group_by": field}));
        options.push(json!({"metadata": [field]}));
        options.push(json!({"filter": {field: {"$exists": true}}}));
    }
    let mut questions = vec![];
    let mut post = |path: &str, body| questions.push((Method::POST, format!("shop/{path}"), body));
    for subject in &subjects {
        post("search", subject.clone());
        post("extract", subject.clone());
        post("compare", json!({"a": {"id": "shown-2"}, "b": subject}));
        post("search/batch", json!({"queries": [{"id": "shown-2"}, subject]}));
    }
    for mut query in options {
        query["id"] = json!("shown-3");
        post("search", query);
    }
    questions
}

/// Every documented call, on a shown and a hidden item.
async fn routes(server: &Server) -> Vec<(Method, String, Value)> {
    let document = server.get("/openapi.json").await.expect(200);
    let mut calls = vec![];
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys().filter(|_| path != "/readyz") {
            for id in ["shown-0", "marker-4"] {
                let path = path.replace("{collection}", "shop").replace("{id}", id);
                calls.push((method.to_uppercase().parse().unwrap(), path, json!({})));
            }
        }
    }
    calls
}

/// An answer without its timings, and without the signatures of links, which tell the time.
fn timeless(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| !name.ends_with("_ms"));
            fields.values_mut().for_each(timeless);
        }
        Value::Array(values) => values.iter_mut().for_each(timeless),
        Value::String(text) => text.truncate(text.find("?expires").unwrap_or(text.len())),
        _ => {}
    }
}

#[tokio::test]
async fn no_answer_depends_on_hidden_fields_or_hidden_items() {
    for is_token in [false, true] {
        let worlds = [world(1, is_token).await, world(2, is_token).await];
        let grant = json!({"collection": "shop", "filter": {"owner": "ada"}});
        let key = if is_token { token(&worlds[0], grant).await } else { SEARCH.into() };
        let mut answered = 0;
        for (method, path, body) in [questions(), routes(&worlds[0]).await].concat() {
            let mut replies = vec![];
            for server in &worlds {
                let mut reply = call(server, &key, method.clone(), &path, &body).await;
                timeless(&mut reply.json);
                replies.push((reply.status, reply.json));
            }
            assert_eq!(replies[0], replies[1], "{method} {path} {body:.300}");
            let (status, answer) = &replies[0];
            answered += usize::from(*status == 200);
            let text = answer.to_string();
            let leaks =
                ["marker", "depth", "source", "owner"].iter().any(|word| text.contains(word));
            assert!(*status != 200 || !leaks, "{text}");
        }
        assert!(answered > 30, "only {answered} calls were answered");
    }
}

#[tokio::test]
async fn a_search_key_sees_no_metadata_until_it_is_named() {
    let server = start();
    let item = |n| json!({"id": n, "file": file(n), "metadata": {"title": "a", "cost": 1}});
    admin(&server, Method::POST, "shop/items", json!([item(1), item(2)])).await;
    let hit =
        async |query: Value| search(&server, SEARCH, query).await.expect(200)["hits"][0].take();
    let hidden = hit(json!({"id": 1})).await;
    assert_eq!((&hidden["metadata"], hidden.get("source")), (&json!({}), None));
    let by_cost = json!({"id": 1, "filter": {"cost": 1}});
    search(&server, SEARCH, by_cost.clone()).await.refused(403, "public.metadata");

    admin(&server, Method::PATCH, "shop", json!({"public": {"metadata": ["*"]}})).await;
    assert_eq!(hit(by_cost).await["metadata"], json!({"title": "a", "cost": 1}));
    assert_eq!(hit(json!({"id": 1, "metadata": ["cost"]})).await["metadata"], json!({"cost": 1}));

    // A link ends when its item stops being public.
    let link = hidden["thumbnail"].as_str().unwrap();
    assert_eq!(server.get(link).await.status, 200);
    let changed =
        admin(&server, Method::PATCH, "shop", json!({"public": {"filter": {"$id": "1"}}})).await;
    assert_eq!(changed["public"], json!({"metadata": ["*"], "filter": {"$id": "1"}}));
    server.get(link).await.refused(404, "no item");
}

#[tokio::test]
async fn a_token_is_for_one_collection_for_a_time_under_one_admin_key() {
    let server = world(1, true).await;
    let grant = |seconds| json!({"collection": "shop", "filter": {"owner": "grace"}, "expires_in": seconds});
    let lasting = token(&server, grant(600)).await;
    let query = json!({"file": file(0)});
    let found = search(&server, &lasting, query.clone()).await.expect(200);
    assert_eq!((ids(&found).len(), &found["stats"]["items"]), (3, &json!(3)));
    assert!(ids(&found).iter().all(|id| id.contains("other")));

    admin(&server, Method::PUT, "more", json!({})).await;
    call(&server, &lasting, Method::POST, "more/search", &query).await.refused(403, "admin key");
    call(&server, &lasting, Method::POST, "/v1/tokens", &grant(600))
        .await
        .refused(403, "admin key");
    search(&server, &lasting[..lasting.len() - 4], query.clone()).await.refused(401, "not one of");
    let rekeyed = Server::with(&["--admin-key", "another"]);
    search(&rekeyed, &lasting, query.clone()).await.refused(401, "not one of");
    call(&server, ADMIN, Method::POST, "/v1/tokens", &grant(0)).await.refused(400, "expires_in");
    Server::start().post("/v1/tokens", grant(600)).await.refused(400, "--admin-key");

    let brief = token(&server, grant(1)).await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    search(&server, &brief, query).await.refused(401, "expired");
}

#[tokio::test]
async fn thumbnails_follow_a_proxy_and_its_caches() {
    let server = Server::start();
    let put = |prefix| {
        let request = server.request(Method::PUT, "c/items/a").body(png(picture(1)));
        send(request.header("x-forwarded-prefix", prefix))
    };
    let path = "/v1/collections/c/items/a/thumbnail";
    assert_eq!(put("/similar/").await.json["thumbnail"], format!("/similar{path}"));
    assert_eq!(put("//elsewhere.example").await.json["thumbnail"], path);

    let tag = server.get(path).await.headers["etag"].to_str().unwrap().to_owned();
    for (sent, status) in
        [(format!("W/{tag}"), 304), (format!("\"x\", {tag}"), 304), ("\"x\"".into(), 200)]
    {
        let reply = send(server.request(Method::GET, path).header("if-none-match", sent)).await;
        assert_eq!(reply.status, status);
    }
    // Without its folder for scratch files, the server could not write an archive.
    std::fs::remove_dir_all(server.data.path().join("snapshots")).unwrap();
    assert_eq!(send(server.request(Method::HEAD, "c/snapshot")).await.status, 200);
}
