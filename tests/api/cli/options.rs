//! The flags for levels, descriptors, blends and search keys.

use serde_json::json;

use super::desk::{Desk, counts};
use crate::harness::{ids, picture, png};

#[test]
fn levels_are_asked_for_and_shown() {
    let desk = Desk::with_pictures();
    desk.write("pics/inbox/turned.png", png(image::imageops::rotate90(&picture(1))));
    desk.run("add c pics").ok();
    let words = |line| desk.run(line).ok().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words("duplicates c --match identical").contains("No duplicates"));
    let listed = words(r#"duplicates c --filter {"folder":"a"} --against {"folder":"inbox"}"#);
    assert!(listed.contains("1 inbox/turned.png keep 1 a/1.png copy"), "{listed}");
    let hits = words("search c pics/a/1.png --match copy");
    assert!(hits.contains("a/1.png (identical)") && hits.contains("turned.png (copy)"), "{hits}");
    assert!(hits.contains("2 hits"), "{hits}");
}

#[tokio::test]
async fn a_second_add_fills_a_new_descriptor_in_and_keeps_all_else() {
    let desk = Desk::with_pictures();
    let own = r#"{"descriptors":{"own":{"space":{"kind":"lp","dims":1}}}}"#;
    desk.run(&format!("collections create c --settings {own}")).ok();
    desk.run("add c pics").ok();
    let mut item = desk.server.get("c/items/top.png").await.expect(200);
    item["metadata"]["stars"] = json!(5);
    let file = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, png(picture(0)));
    let descriptors = json!({"own": {"vector": [7.0]}});
    let item = json!({"file": file, "metadata": item["metadata"], "descriptors": descriptors});
    desk.server.put("c/items/top.png", item).await.expect(200);

    let add = "add c pics --descriptor hues=scalable_color";
    assert_eq!(counts(desk.json(add)), [5, 0, 0, 0]);
    assert_eq!(counts(desk.json(add)), [0, 5, 0, 0]);
    let item = desk.server.get("c/items/top.png").await.expect(200);
    assert_eq!(item["metadata"]["stars"], 5);
    assert_eq!(item["descriptors"]["own"], descriptors["own"]);
    assert_eq!(ids(&desk.json("search c pics/a/1.png --using hues -k 1")), ["a/1.png"]);
    desk.run("add c pics --descriptor hues=shape").failed("another name");
    assert_eq!(desk.run("add c pics --descriptor hues").code, 2);

    let changed = desk.json("collections change c --using own --bound none --drop-descriptor hues");
    assert_eq!(changed["descriptors"].as_object().unwrap().len(), 1);
    assert!(desk.run("collections show c").ok().contains("descriptors.own.index.bound"));
    assert_eq!(counts(desk.json("add new pics --descriptor hues=scalable_color")), [5, 0, 0, 0]);
    assert_eq!(desk.json("collections show new")["descriptors"]["hues"]["items"], 5);
}

#[tokio::test]
async fn several_things_to_search_with_are_blended() {
    let desk = Desk::with_pictures();
    desk.run("add c pics").ok();
    let blend = json!([{"id": "a/1.png"}, {"id": "top.png"}, {"id": "b/1.png", "weight": -0.5}]);
    let expected = desk.server.post("c/search", json!({"blend": blend})).await.expect(200);
    let found = desk.json("search c --like a/1.png --like top.png --unlike b/1.png");
    assert_eq!(ids(&found), ids(&expected));
    assert_eq!(found["hits"][0]["distance"], expected["hits"][0]["distance"]);
    let found =
        desk.json("search c pics/top.png --crop 0,0,1,0.9 --palette #ff0000 --like a/1.png");
    assert_eq!(ids(&found).len(), 4);
    assert_eq!(desk.run("search c --unlike top.png").code, 2);
}

#[test]
fn a_token_sees_only_what_is_public_and_its_own() {
    let desk = Desk::new(&["--admin-key", "secret"]);
    for (seed, path) in (0..).zip(["ada/1.png", "ada/2.png", "bob/1.png"]) {
        desk.write(format!("pics/{path}"), png(picture(seed)));
    }
    desk.run(r#"add c pics --metadata {"cost":1,"price":2,"live":true} --key secret"#).ok();
    let change = "collections change c --key secret";
    let shown = desk.json(&format!(
        r#"{change} --public-metadata price,folder --public-filter {{"live":true}}"#
    ));
    assert_eq!(shown["public"], json!({"metadata": ["price", "folder"], "filter": {"live": true}}));
    let token = desk.run(r#"token c --filter {"folder":"ada"} --expires-in 5m --key secret"#).ok();
    let search = format!("search c pics/ada/1.png --timeout-ms 9000 --key {}", token.trim());
    let table = desk.run(&search).ok();
    assert!(table.contains(r#"{"folder":"ada","price":2}"#) && table.contains("2 hits"), "{table}");
    assert_eq!(
        desk.json(&format!("{search} --metadata price"))["hits"][0]["metadata"],
        json!({"price": 2})
    );
    let shown = desk.json(&format!(r#"{change} --public-filter {{"cost":1}}"#));
    assert_eq!(shown["public"], json!({"metadata": ["price", "folder"], "filter": {"cost": 1}}));
}
