//! The client commands, run against the real server.

pub mod desk;
mod options;

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use self::desk::{Desk, counts, run};
use crate::harness::{Server, binary, ids, picture, png};

#[tokio::test]
async fn add_stores_pictures_under_their_paths_and_skips_other_files() {
    let desk = Desk::with_pictures();
    desk.write("pics/notes.txt", "not a picture");
    desk.write("pics/a/._1.png", b"\0\x05\x16\x07");
    desk.write("pics/a/unnamed", png(picture(9)));
    std::os::unix::fs::symlink("..", desk.folder.path().join("pics/a/loop")).unwrap();
    assert_eq!(counts(desk.json("add c pics pics/")), [6, 0, 1, 0]);
    desk.run("add c pics/a/2.png").ok();
    run(desk.command("add c . --prefix here/").current_dir(desk.folder.path().join("pics/b/deep")))
        .ok();

    let page = desk.server.get("c/items").await.expect(200);
    let pair = |item: &Value| {
        format!("{} in {}", item["id"].as_str().unwrap(), item["metadata"]["folder"])
    };
    let expected = [
        r#"2.png in "a""#,
        r#"a/1.png in "a""#,
        r#"a/2.png in "a""#,
        r#"a/unnamed in "a""#,
        r#"b/1.png in "b""#,
        r#"b/deep/猫 "%2F.png in "deep""#,
        r#"here/猫 "%2F.png in "deep""#,
        r#"top.png in "pics""#,
    ];
    assert_eq!(page["items"].as_array().unwrap().iter().map(pair).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn a_second_add_sends_only_what_changed_and_keeps_the_users_metadata() {
    let desk = Desk::with_pictures();
    desk.run("add c pics").ok();
    desk.server.patch("c/items/top.png", json!({"metadata": {"stars": 5}})).await.expect(200);
    desk.write("pics/a/1.png", png(picture(1)));
    assert_eq!(counts(desk.json("add c pics")), [0, 5, 0, 0]);

    desk.write("pics/top.png", png(picture(7)));
    desk.server.delete("c/items/b%2F1.png").await.expect(204);
    assert_eq!(counts(desk.json("add c pics")), [2, 3, 0, 0]);
    let hit = &desk.json("search c pics/top.png")["hits"][0];
    assert_eq!((&hit["distance"], &hit["metadata"]["stars"]), (&json!(0.0), &json!(5)));

    assert_eq!(counts(desk.json("add c pics --force")), [5, 0, 0, 0]);
    assert_eq!(counts(desk.json(r#"add c pics --metadata {"stars":5}"#)), [4, 1, 0, 0]);
}

#[test]
fn add_names_each_file_that_fails_and_stores_the_rest() {
    let desk = Desk::new(&["--max-body-mb", "1"]);
    desk.write("pics/cut.png", &png(picture(0))[..200]);
    desk.write("pics/empty.JPG", "");
    desk.write("pics/good.png", png(picture(1)));
    desk.write("pics/huge.png", [png(picture(2)), vec![0; 20 << 20]].concat());
    desk.write("pics/page.jpg", "<html>");
    desk.write("pics/red\x1b[31m.png", png(picture(3)));
    desk.write("more/good.png", png(picture(4)));
    let ran = desk.run("add c pics more --json");
    for cause in [
        "pics/cut.png: ",
        "empty.JPG: the file is empty",
        "huge.png: ",
        "HTML",
        "red\\u001b[31m",
        "--prefix",
    ] {
        assert!(ran.err.contains(cause), "{cause} in {}", ran.err);
    }
    assert_eq!(
        counts(serde_json::from_str(&ran.failed("6 files could not be stored")).unwrap()),
        [1, 0, 0, 6]
    );
    assert_eq!(desk.json("search c pics/good.png")["hits"][0]["distance"], 0.0);
    desk.run("add c nowhere").failed("cannot read nowhere");
}

#[test]
fn search_takes_each_kind_of_query_and_every_option() {
    let desk = Desk::with_pictures();
    desk.run("add c pics").ok();
    let table = desk.run("search c pics/a/2.png -k 2").ok();
    assert!(table.starts_with("DISTANCE  ID") && table.contains("0.000000  a/2.png"), "{table}");
    assert!(table.contains(r#"{"folder":"a"}"#) && table.contains("2 hits"), "{table}");

    desk.write("query.json", r#"{"id": "a/1.png", "filter": {"folder": "a"}}"#);
    for query in ["query.json", "--query @query.json", r#"--id a/1.png --filter {"folder":"a"}"#] {
        assert_eq!(ids(&desk.json(&format!("search c {query} --strategy scan"))), ["a/2.png"]);
    }
    assert_eq!(ids(&desk.json("search c pics/top.png --radius 0")), ["top.png"]);
    assert_eq!(
        ids(&desk.json("search c --palette #ff0000:2,00ff00 --group-by folder --offset 1")).len(),
        3
    );
    desk.write("mirrored.png", png(image::imageops::flip_horizontal(&picture(3))));
    let answer =
        desk.json("search c mirrored.png --orientations mirror --crop 0,0,1,1 --aspect structure");
    assert!(
        ids(&answer)[0] == "b/1.png" && answer["hits"][0]["orientation"].is_string(),
        "{answer}"
    );

    desk.run("search c pics/top.png -k 0").failed("k");
    desk.run("search missing pics/top.png").failed("missing");
    assert_eq!(desk.run("search c").code, 2);
}

#[tokio::test]
async fn stored_text_cannot_act_on_the_terminal() {
    let (desk, note) = (Desk::new(&[]), "\u{1b}[2J\u{9b}2J\u{7f}");
    let items = ["\u{202e}gnp", "plain"]
        .map(|id| json!({"id": id, "text": "a", "metadata": {"note": note}}));
    desk.server.fill("c", json!({"space": {"kind": "edit"}}), &items).await;
    for line in ["search c --text a", "search c --text a --json", "duplicates c --radius 0"] {
        let out = desk.run(line).ok();
        assert!(
            out.is_ascii() && !out.contains(['\u{1b}', '\u{7f}']) && out.contains("\\u202egnp"),
            "{out:?}"
        );
    }
    assert_eq!(desk.json("search c --text a")["hits"][0]["metadata"]["note"], note);
}

#[test]
fn duplicates_are_listed_by_group() {
    let desk = Desk::with_pictures();
    desk.write("pics/copy.png", png(picture(0)));
    desk.run("add c pics").ok();
    assert_eq!(
        desk.json("duplicates c --radius 0")["groups"][0]["ids"],
        json!(["copy.png", "top.png"])
    );
    assert!(desk.run("duplicates c").ok().contains("2 items in 1 group"));
    assert!(desk.run(r#"duplicates c --filter {"folder":"a"}"#).ok().contains("No duplicates"));
}

#[test]
fn exports_and_snapshots_carry_a_collection_whole() {
    let desk = Desk::with_pictures();
    desk.run("add c pics").ok();
    let exported = desk.run("export c").ok();
    assert_eq!(exported.lines().count(), 5);
    desk.run("export c c.ndjson").ok();
    desk.run("export missing c.ndjson").failed("missing");
    desk.run("import copy c.ndjson").failed("--settings");
    desk.write("settings.json", desk.run("collections show c --json").ok());
    let input = fs::File::open(desk.folder.path().join("c.ndjson")).unwrap();
    run(desk.command("import copy --settings settings.json").stdin(input)).ok();
    assert_eq!(desk.run("export copy").ok(), exported);

    desk.run("snapshot download c c.snapshot").ok();
    assert!(desk.run("snapshot restore again c.snapshot").ok().contains("5 items"));
    desk.run("snapshot restore again c.ndjson").failed("snapshot");
    assert_eq!(desk.run("export again").ok(), exported);
}

#[test]
fn import_reads_arrays_and_numbers_failures_across_batches() {
    let desk = Desk::new(&[]);
    let mut items: Vec<_> =
        (0..10_005).map(|number| json!({"id": number.to_string(), "vector": [number]})).collect();
    items[10_002] = json!({"id": "wide", "vector": [1, 2]});
    desk.write("items.json", serde_json::to_string_pretty(&items).unwrap());
    let ran = desk.run(r#"import c items.json --settings {"space":{"kind":"lp","dims":1}}"#);
    assert!(ran.failed("item 10003 (wide): vector").contains("Stored 10004 items"));
    desk.run("add c .").failed("no extractor");
}

#[test]
fn collections_are_created_changed_listed_and_dropped() {
    let desk = Desk::new(&[]);
    desk.run("collections create raw --space sqfd --dims 2 --bound triangle --pivots 8").ok();
    desk.run("collections create raw").failed("other settings");
    let changed = desk.json("collections change raw --alpha 3 --scales 1,2");
    assert_eq!(
        (&changed["space"]["alpha"], &changed["space"]["scales"]),
        (&json!(3.0), &json!([1.0, 2.0]))
    );
    let words = |line| desk.run(line).ok().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words("collections show raw").contains("index.pivots 8"));
    assert!(words("collections").contains("raw 0 - sqfd"));
    desk.run("collections drop ..").failed("not a collection name");
    desk.run("collections drop raw").ok();
    assert_eq!(desk.json("collections list"), json!({"collections": []}));
}

#[test]
fn a_container_needs_only_the_servers_variables() {
    let mut desk = Desk::new(&["--admin-key", "secret"]);
    let listen = desk.server.url.replace("http://127.0.0.1", "0.0.0.0");
    // A proxy that never answers, and no certificates.
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let (proxy_url, none) =
        (format!("http://{}", proxy.local_addr().unwrap()), desk.folder.path().join("none"));
    let variables: [(_, &OsStr); 5] = [
        ("LOOKALIKE_LISTEN", listen.as_ref()),
        ("LOOKALIKE_ADMIN_KEY", "secret".as_ref()),
        ("http_proxy", proxy_url.as_ref()),
        ("SSL_CERT_FILE", none.as_ref()),
        ("SSL_CERT_DIR", none.as_ref()),
    ];
    let inside = |args: &[&str]| run(binary().env_clear().envs(variables).args(args));
    inside(&["healthcheck"]).ok();
    inside(&["healthcheck", "--url", &desk.server.url]).ok();
    inside(&["collections"]).ok();
    inside(&["collections", "--url", &desk.server.url]).failed("--key");
    desk.run("collections list --key secret").ok();
    desk.server.kill();
    inside(&["healthcheck"]).failed("lookalike serve");
}

#[test]
fn a_busy_server_is_asked_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for status in ["503 Service Unavailable", "503 Service Unavailable", "200 OK"] {
            let mut stream = listener.accept().unwrap().0;
            BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
            write!(stream, "HTTP/1.1 {status}\r\nRetry-After: 0\r\nConnection: close\r\n\r\n{{\"collections\":[]}}")
                .unwrap();
        }
    });
    assert!(run(binary().args(["collections", "--url", &url])).ok().contains("No collections"));
}

#[test]
fn help_has_examples_and_completions_have_every_command() {
    let script = run(binary().args(["completions", "bash"])).ok();
    for command in
        "serve add search duplicates clean analyze export import snapshot collections token healthcheck"
            .split(' ')
    {
        assert!(script.contains(command));
        assert!(run(binary().args([command, "--help"])).ok().contains("Example"), "{command}");
    }
}

#[test]
#[ignore = "needs python3 with openapi-python-client"]
fn a_generated_client_uploads_and_searches() {
    let (server, script) =
        (Server::start(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/generated_client.py"));
    run(Command::new("python3").args([script, &server.url])).ok();
}
