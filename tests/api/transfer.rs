//! Exports, imports, snapshot downloads, and data from other versions.

use std::path::Path;

use lookalike::store::archive::{ArchiveReader, ArchiveWriter};
use lookalike::store::folder::Folder;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::harness::{Method, Reply, Server, binary, picture, png, send};
use crate::process::{files, folder_of, refusal};
use crate::upgrade::fixture;
use crate::wire::Wire;

pub const NDJSON: &str = "application/x-ndjson";
const JSON: &str = "application/json";

pub async fn import(
    server: &Server,
    collection: &str,
    kind: &str,
    body: impl Into<reqwest::Body>,
) -> Reply {
    send(
        server
            .request(Method::POST, &format!("{collection}/items"))
            .header("content-type", kind)
            .body(body),
    )
    .await
}

pub async fn export(server: &Server, collection: &str) -> Vec<Value> {
    let reply = server.get(&format!("{collection}/export")).await;
    assert_eq!(reply.status, 200);
    lines(&reply.bytes)
}

pub fn lines(ndjson: &[u8]) -> Vec<Value> {
    str::from_utf8(ndjson)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[tokio::test]
async fn an_export_and_a_snapshot_each_carry_a_collection_whole() {
    let (from, to) = (Server::start(), Server::start());
    let part = |seed| Part::bytes(png(picture(seed))).file_name(format!("é {seed}.png"));
    let form = (0..40).fold(Form::new().text("metadata", r#"{"n":1e2}"#), |form, seed| {
        form.part("file", part(seed))
    });
    assert_eq!(
        send(from.request(Method::POST, "photos/items").multipart(form)).await.expect(200)["stored"],
        40
    );
    from.patch("photos", json!({"space": {"alpha": 0.7}})).await.expect(200);
    let vector =
        |n: u32| json!({"id": n.to_string(), "vector": [f64::from(n) / 7.0, f64::from(n % 71)]});
    let vectors: Vec<_> = (0..5000).map(vector).collect();
    from.fill("vectors", json!({"space": {"kind": "lp", "dims": 2}}), &vectors).await;
    from.fill("empty", json!({"space": {"kind": "edit"}}), &[]).await;

    for (name, id) in [("photos", "é 3.png"), ("vectors", "3"), ("empty", "")] {
        let (exported, settings) =
            (from.get(&format!("{name}/export")).await.bytes, from.get(name).await.json);
        to.put("imported", settings.clone()).await.expect(201);
        assert_eq!(
            import(&to, "imported", NDJSON, exported.clone()).await.expect(200)["stored"],
            settings["items"]
        );
        let snapshot = from.get(&format!("{name}/snapshot")).await.bytes;
        // The first creates, and the others replace.
        let restored = to
            .put_file("restored/snapshot", snapshot)
            .await
            .expect(if name == "photos" { 201 } else { 200 });
        assert_eq!(
            (&restored["space"], &restored["items"]),
            (&settings["space"], &settings["items"])
        );
        let hits = async |server: &Server, name: &str| {
            let answer = server.post(&format!("{name}/search"), json!({"id": id})).await.json;
            answer["hits"].to_string().replace(name, "")
        };
        for copy in ["imported", "restored"] {
            assert_eq!(to.get(&format!("{copy}/export")).await.bytes, exported);
            assert_eq!(hits(&to, copy).await, hits(&from, name).await);
            if name == "photos" {
                let path = |name| format!("{name}/items/{id}/thumbnail");
                assert_eq!(to.get(&path(copy)).await.bytes, from.get(&path(name)).await.bytes);
            }
        }
        to.delete("imported").await.expect(204);
    }
}

#[tokio::test]
async fn a_damaged_snapshot_is_refused_and_the_old_data_stays() {
    let (mut server, whole) = (Server::start(), std::fs::read(fixture("shapes.snapshot")).unwrap());
    server
        .fill("kept", json!({"space": {"kind": "edit"}}), &[json!({"id": "a", "text": "a"})])
        .await;
    let before = export(&server, "kept").await;
    for at in (0..whole.len()).filter(|at| at % 41 == 0 || !(24..whole.len() - 24).contains(at)) {
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        server.put_file("kept/snapshot", changed).await.refused(400, "damaged");
        server.put_file("new/snapshot", whole[..at].to_vec()).await.refused(400, "damaged");
    }
    server.put_file("kept/snapshot", whole.repeat(2)).await.refused(400, "after its end");
    let header = [&b"LOOKALIK"[..], &200u32.to_le_bytes()].concat();
    let newer = [&header[..], &crc32fast::hash(&header).to_le_bytes()].concat();
    server.put_file("kept/snapshot", newer).await.refused(400, "newer lookalike");
    let mut killed = Wire::admitted(
        &server,
        "PUT /v1/collections/kept/snapshot",
        &["Transfer-Encoding: chunked"],
    )
    .await;
    killed.chunk(&whole[..whole.len() - 1]).await;
    assert_eq!(export(&server, "kept").await, before);
    server.restart();
    assert_eq!(export(&server, "kept").await, before);
    server.get("new").await.expect(404);
}

#[tokio::test]
async fn a_snapshot_with_true_checksums_is_still_checked_like_any_upload() {
    let (server, mut random) = (Server::start(), fastrand::Rng::with_seed(1));
    let signature = json!({"weights": [1, 2], "centroids": [[0, 1], [2, 3]]});
    for (space, field, descriptor) in [
        (json!({"kind": "sqfd", "dims": 2}), "signature", signature),
        (json!({"kind": "cosine", "dims": 2}), "vector", json!([1, 0])),
        (json!({"kind": "dtw"}), "series", json!([[1, 0], [2, 3]])),
        (json!({"kind": "edit"}), "text", json!("café")),
        (json!({"kind": "jaccard"}), "set", json!(["a", "bé"])),
        (json!({"kind": "tree_edit"}), "tree", json!({"label": "a", "children": [{"label": "b"}]})),
    ] {
        server.fill(field, json!({"space": space}), &[json!({"id": "a", field: descriptor})]).await;
        let (whole, mut refused) = (server.get(&format!("{field}/snapshot")).await.bytes, 0);
        for _ in 0..30 {
            let mut reader = ArchiveReader::new(&whole[..]).unwrap();
            let mut records = reader.next_chunk().unwrap().unwrap();
            let descriptors = &mut records[0].item.descriptors;
            let mut words = descriptors.get(0).unwrap().to_vec();
            let (at, word) = (
                random.usize(..words.len()),
                random.choice([0, 1, 3, u32::MAX, 0x7f80_0000]).unwrap(),
            );
            if random.bool() {
                words[at] = word
            } else {
                words.truncate(at)
            }
            descriptors.insert(0, words);
            let mut writer = ArchiveWriter::new(vec![], reader.settings()).unwrap();
            writer.write(&records).unwrap();
            let reply =
                server.put_file(&format!("{field}/snapshot"), writer.finish().unwrap()).await;
            if reply.status != 200 {
                reply.refused(400, "invalid");
                refused += 1;
            }
            let stored =
                server.get(&format!("{field}/items")).await.expect(200)["items"][0][field].take();
            let answer =
                server.post(&format!("{field}/search"), json!({field: stored})).await.expect(200);
            assert!(answer["hits"][0]["distance"].is_number(), "{answer}");
        }
        assert!(refused > 0, "{field}");
    }
}

#[tokio::test]
async fn imports_as_people_save_them_equal_clean_ones_or_name_the_cause() {
    let (server, settings) = (Server::start(), json!({"space": {"kind": "edit"}}));
    let items = [
        json!({"id": "café", "text": "naïve\u{2028}", "metadata": {"ü": "[{\"\n"}}),
        json!({"id": "b", "text": "x"}),
    ];
    server.fill("clean", settings.clone(), &items).await;
    let ([a, b], clean) = (items.each_ref().map(Value::to_string), export(&server, "clean").await);
    let array = format!("{:#}", json!(items));
    for saved in [
        format!("{a}\n{b}"),
        format!("{a}\r\n{b}\r\n"),
        format!("{a}\r{b}\r"),
        format!("\u{feff}{a}\n\u{feff}{b}\n"),
        format!("\n \t\r\n {a} \n\n{b}\n\n"),
        format!("{:#}\n{:#}\n", items[0], items[1]),
        format!("{a}\n{b}").replace('é', "\\u00e9"),
        format!("\u{feff}{}\r\n", array.replace('\n', "\r\n")),
        array,
    ] {
        for kind in [NDJSON, JSON, "Application/JSON; charset=utf-8"] {
            server.put("saved", settings.clone()).await.expect(201);
            assert_eq!(
                import(&server, "saved", kind, saved.clone()).await.expect(200)["errors"],
                json!([]),
                "{saved}"
            );
            assert_eq!(export(&server, "saved").await, clean, "{saved}");
            server.delete("saved").await.expect(204);
        }
    }
    let utf16: Vec<u8> = format!("\u{feff}{a}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    import(&server, "clean", NDJSON, utf16).await.refused(400, "UTF-16");
    import(&server, "clean", NDJSON, &b"\x1f\x8b\x08\0"[..]).await.refused(400, "gzip");
    import(&server, "clean", JSON, format!("[{a},{}", &b[..9]))
        .await
        .refused(400, "ends in the middle");
    import(&server, "clean", "text/plain", a.clone()).await.refused(415, NDJSON);
    for (line, cause) in [
        (&b"{\"id\":\"caf\xe9\"}"[..], "UTF-8"),
        (b"{\"id\":", "EOF"),
        (b.repeat(2).as_bytes(), "curl -d"),
    ] {
        let result =
            import(&server, "clean", NDJSON, [a.as_bytes(), line, b.as_bytes()].join(&b'\n'))
                .await
                .expect(200);
        assert_eq!(
            (&result["stored"], &result["errors"][0]["index"]),
            (&json!(2), &json!(1)),
            "{result}"
        );
        assert!(result["errors"][0]["message"].as_str().unwrap().contains(cause), "{result}");
    }
}

#[tokio::test]
async fn a_data_folder_of_a_newer_format_is_refused_and_left_untouched() {
    let mut newer = files(&fixture("folder"));
    // The last byte of SQLite's `user_version`.
    newer.get_mut(Path::new("lookalike.db")).unwrap()[63] = 200;
    let (database, snapshots) = (folder_of(&newer), folder_of(&files(&fixture("folder"))));
    Server::launch(binary(), snapshots.clone(), vec![]).stop().await;
    let folder = snapshots.path().join("snapshots").read_dir().unwrap().next().unwrap().unwrap();
    Folder::new(folder.path()).commit(br#"{"format": 200}"#, &[]).unwrap();
    for data in [database, snapshots] {
        let before = files(data.path());
        let said = refusal(data.path(), &[]);
        assert!(said.contains("newer") && said.contains("200"), "{said}");
        let after = files(data.path());
        assert!(after == before, "{:?} became {:?}", before.keys(), after.keys());
    }
}
