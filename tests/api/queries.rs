//! The options of a search, one at a time.

use image::imageops;
use serde_json::{Value, json};

use crate::harness::{Method, Server, ids, picture, png, send, shared_data};
use crate::items::{line, point};

#[tokio::test]
async fn filters_follow_their_rules() {
    let server = Server::start();
    let metadata = [
        json!({"n": 1, "tags": ["red", "big"], "in": {"side": "x"}}),
        json!({"n": 2.0, "tags": [], "in": [{"side": "y"}, {"side": "x"}]}),
        json!({"n": "2", "tags": "red"}),
        json!({"n": null, "big": 9007199254740993u64}),
        json!({"n": -3, "big": 9007199254740992u64}),
        json!({}),
    ];
    let item = |(at, metadata): (usize, _)| json!({"id": at.to_string(), "signature": point(at as f64), "metadata": metadata});
    server.fill("c", line(), &metadata.iter().enumerate().map(item).collect::<Vec<_>>()).await;
    for (filter, expected) in [
        (json!({"n": 2}), "1"),
        (json!({"n": {"$gte": 1}}), "01"),
        (json!({"n": {"$gt": -4, "$lt": 2}}), "04"),
        (json!({"n": {"$lte": "5"}}), "2"),
        (json!({"n": {"$ne": 1}}), "12345"),
        (json!({"n": null}), "3"),
        (json!({"n": {"$exists": false}}), "5"),
        (json!({"n": {"$not": {"$gt": 1}}}), "02345"),
        (json!({"tags": "red"}), "02"),
        (json!({"tags": ["red", "big"]}), "0"),
        (json!({"tags": {"$nin": ["big", "small"]}}), "12345"),
        (json!({"tags": {"$in": []}}), ""),
        (json!({"in.side": "x"}), "01"),
        (json!({"big": 9007199254740993u64}), "3"),
        (json!({"$not": {"$or": [{"n": 1}, {"$and": [{"tags": "red"}]}]}}), "1345"),
    ] {
        let found = server
            .post("c/search", json!({"signature": point(0.0), "filter": filter}))
            .await
            .expect(200);
        assert_eq!(ids(&found).concat(), expected, "{filter}");
    }
    for (body, cause) in [
        (json!({"filter": {}}), "every item"),
        (json!({"filter": {"$and": []}}), "filter.$and"),
        (json!({"filter": {"$or": [{}]}}), "filter.$or"),
        (json!({"filter": {"n": {"$less": 1}}}), "filter.n.$less"),
        (json!({"filter": {"n": {"$lt": true}}}), "number"),
        (json!({"fitler": {"n": 1}}), "fitler"),
        (json!({}), "exactly one"),
    ] {
        server.post("c/items/delete", body).await.refused(400, cause);
    }
    assert_eq!(
        server.post("c/items/delete", json!({"filter": {"tags": "red"}})).await.expect(200)["deleted"],
        2
    );
    assert_eq!(
        ids(&server.post("c/search", json!({"signature": point(0.0)})).await.json).concat(),
        "1345"
    );
}

#[tokio::test]
async fn bad_queries_are_refused_by_name() {
    let server = Server::start();
    server.fill("c", line(), &[json!({"id": "a", "signature": point(0.0)})]).await;
    for (option, value) in [
        ("kk", json!(1)),
        ("k", json!(0)),
        ("k", json!(10_001)),
        ("offset", json!(9_991)),
        ("radius", json!(-1)),
        ("strategy", json!("fast")),
        ("aspect", json!("color")),
        ("crop", json!([0, 0, 1, 1])),
        ("orientations", json!("all")),
        ("group_by", json!("")),
        ("signature", point(1.0)),
    ] {
        server.post("c/search", json!({"id": "a", option: value})).await.refused(400, option);
    }
    server.post("c/search?raduis=1", json!({"id": "a"})).await.refused(400, "raduis");
    server.post("c/search", json!({"id": "b"})).await.refused(404, "\"b\"");
    server
        .post("c/search/batch", json!({"queries": [{"id": "a"}, {"id": "a", "k": 0}]}))
        .await
        .refused(400, "queries[1].k");
    server.post("c/duplicates", json!({})).await.refused(400, "radius");
}

#[tokio::test]
async fn identical_items_page_in_id_order_and_make_one_tree() {
    let server = Server::start();
    let items: Vec<_> = (0..10_000)
        .map(|at| json!({"id": format!("{at:05}"), "signature": point(f64::from(at / 9_990))}))
        .collect();
    server.fill("c", line(), &items).await;
    let queries: Vec<_> =
        (0..20).map(|page| json!({"signature": point(0.0), "k": 7, "offset": page * 7})).collect();
    let pages = server.post("c/search/batch", json!({"queries": queries})).await.expect(200);
    let paged: Vec<_> = pages["results"].as_array().unwrap().iter().flat_map(ids).collect();
    assert_eq!(paged, (0..140).map(|at| format!("{at:05}")).collect::<Vec<_>>());

    let request =
        server.request(Method::POST, "c/duplicates").header("accept", "application/x-ndjson");
    let lines = send(request.json(&json!({"radius": 0}))).await.bytes;
    let lines: Vec<Value> =
        serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect();
    assert!(lines[0]["progress"]["done"].is_u64());
    let groups = lines.last().unwrap()["groups"].as_array().unwrap();
    assert_eq!(
        groups.iter().map(|group| group["pairs"].as_array().unwrap().len()).collect::<Vec<_>>(),
        [9_989, 9]
    );
}

#[tokio::test]
async fn compare_gives_the_known_value() {
    let server = Server::start();
    let a = json!({"id": "a", "signature": {"weights": [0.5, 0.5], "centroids": [[3, 3], [8, 7]]}});
    server
        .fill(
            "c",
            json!({"space": {"kind": "sqfd", "dims": 2, "similarity": "heuristic", "alpha": 1}}),
            &[a],
        )
        .await;
    let b =
        json!({"signature": {"weights": [0.5, 0.25, 0.25], "centroids": [[4, 7], [9, 5], [8, 1]]}});
    let distance =
        server.post("c/compare", json!({"a": {"id": "a"}, "b": b})).await.expect(200)["distance"]
            .take();
    assert!((distance.as_f64().unwrap() - 0.8078908).abs() < 1e-7);
    assert_eq!(server.post("c/search", b).await.json["hits"][0]["distance"], distance);
}

#[tokio::test]
async fn pictures_are_found_turned_cropped_grey_sketched_and_by_colour() {
    let server = Server::start();
    for seed in 0..30 {
        server.put_file(&format!("c/items/{seed}"), png(picture(seed))).await.expect(201);
    }
    let first = async |options: &str, file| {
        server.post_file(&format!("c/search?{options}"), file).await.expect(200)["hits"][0].take()
    };
    let mirrored = first("orientations=mirror", png(imageops::flip_horizontal(&picture(3)))).await;
    assert_eq!(
        (&mirrored["id"], &mirrored["orientation"], &mirrored["distance"]),
        (&json!("3"), &json!("mirror"), &json!(0.0))
    );
    let turned = server
        .post_file("c/search?orientations=all&k=100", png(imageops::rotate90(&picture(4))))
        .await
        .json;
    assert_eq!((ids(&turned)[0], ids(&turned).len()), ("4", 30));

    let mut pair = image::RgbImage::new(320, 120);
    imageops::replace(&mut pair, &picture(5), 0, 0);
    imageops::replace(&mut pair, &picture(6), 160, 0);
    assert_eq!(first("crop=0.5,0,1,1", png(pair.clone())).await["id"], "6");
    server.post_file("c/search?crop=0.5,0,0.5,1", png(pair)).await.refused(400, "crop");
    assert_eq!(first("aspect=structure", png(imageops::grayscale(&picture(7)))).await["id"], "7");

    let halves = |top: [u8; 3], bottom| {
        image::RgbImage::from_fn(64, 64, |_, y| image::Rgb(if y < 32 { top } else { bottom }))
    };
    let (red, blue) = ([220, 20, 20], [20, 20, 220]);
    for (id, file) in
        [("red", halves(red, red)), ("red-up", halves(red, blue)), ("red-down", halves(blue, red))]
    {
        server.put_file(&format!("c/items/{id}"), png(file)).await.expect(201);
    }
    assert_eq!(
        ids(&server
            .post("c/search", json!({"palette": [{"color": "#e01010", "weight": 1}]}))
            .await
            .json)[0],
        "red"
    );
    server
        .post("c/search", json!({"palette": [{"color": "red"}]}))
        .await
        .refused(400, "palette[0].color");
    let sketch = image::RgbaImage::from_fn(64, 64, |_, y| match y {
        12..20 => image::Rgba([20, 20, 220, 255]),
        44..52 => image::Rgba([220, 20, 20, 255]),
        _ => image::Rgba([0; 4]),
    });
    assert_eq!(first("aspect=layout", png(sketch)).await["id"], "red-down");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn wang_is_searched_the_same_after_a_kill_and_finds_its_altered_copies() {
    let mut server = Server::start();
    let added = crate::harness::binary()
        .args(["add", "wang", "--url", &server.url])
        .arg(shared_data("wang"))
        .output();
    assert!(added.unwrap().status.success());
    let listed = server.get("wang/items?limit=1000&descriptors=false").await.expect(200);
    let names: Vec<_> = listed["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["id"].as_str().unwrap())
        .collect();
    assert_eq!((names.len(), &listed["next"]), (1000, &Value::Null));
    let read = |name: &str| std::fs::read(shared_data("wang").join(name)).unwrap();

    let bus = read(names.iter().find(|name| name.starts_with("bus")).unwrap());
    let before = server.post_file("wang/search", bus.clone()).await.expect(200);
    assert!(ids(&before).iter().filter(|id| id.starts_with("bus")).count() >= 8, "{before}");
    server.restart();
    assert_eq!(server.post_file("wang/search", bus).await.json["hits"], before["hits"]);

    let mut found = [0; 3];
    for name in names.iter().step_by(10) {
        let original = image::load_from_memory(&read(name)).unwrap();
        let copies = [
            ("orientations=mirror", original.fliph()),
            ("orientations=all", original.rotate90()),
            ("aspect=structure", original.grayscale()),
        ];
        for (count, (options, copy)) in found.iter_mut().zip(copies) {
            *count += usize::from(
                ids(&server.post_file(&format!("wang/search?{options}"), png(copy)).await.json)[0]
                    == *name,
            );
        }
    }
    assert!(found[0] >= 98 && found[1] >= 98 && found[2] >= 95, "{found:?}");
}

#[tokio::test]
async fn a_large_answer_arrives_whole() {
    let (server, metadata) = (Server::start(), json!({"text": "x".repeat(64_000)}));
    let item = |at: u32| json!({"id": at.to_string(), "signature": point(at.into()), "metadata": metadata});
    server.fill("c", line(), &(0..540).map(item).collect::<Vec<_>>()).await;
    let all = server.post("c/search", json!({"id": "0", "k": 600})).await.expect(200);
    assert_eq!((ids(&all).len(), &all["hits"][538]["metadata"]), (539, &metadata));
    assert_eq!(
        ids(&server.post("c/search", json!({"id": "0", "k": 2, "offset": 530})).await.json),
        ["531", "532"]
    );
}
