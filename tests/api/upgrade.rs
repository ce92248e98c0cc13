//! What format 1 wrote, opened by this version.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row, SqliteConnection};

use crate::harness::{Server, binary, ids};
use crate::postgres;
use crate::process::{files, folder_of};
use crate::transfer::{NDJSON, export, import, lines};

const COLLECTIONS: [&str; 2] = ["photos", "shapes"];

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

fn read(name: &str, extension: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("{name}.{extension}"))).unwrap()
}

/// Checks that a collection has the items, thumbnails and hits that the fixture `name` had.
async fn assert_whole(server: &Server, collection: &str, name: &str) {
    assert_eq!(export(server, collection).await, lines(&read(name, "ndjson")));
    let answer = lines(&read(name, "json")).remove(0);
    let search = format!("{collection}/search");
    let found = server.post(&search, json!({"id": "sea-1", "k": 100})).await.expect(200);
    assert_eq!(ids(&found), ids(&answer));
    let distance = |answer: &serde_json::Value| answer["hits"][0]["distance"].as_f64().unwrap();
    assert!((distance(&found) - distance(&answer)).abs() < 1e-6);
    if name == "photos" {
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/sea-1.jpg");
        let found = server.post_file(&search, std::fs::read(sample).unwrap()).await.expect(200);
        assert!(ids(&found)[0] == "sea-1" && distance(&found) < 1e-3, "it has drifted: {found}");
    }
}

/// Starts a server and kills it after a random time, again and again.
fn kill_while_starting(data: &Path, args: &[&str], random: &mut fastrand::Rng) {
    for _ in 0..3 {
        let mut command = binary();
        command
            .args(["--listen", "127.0.0.1:0", "--log", "off", "--data-dir"])
            .arg(data)
            .args(args);
        let mut process = command.spawn().unwrap();
        std::thread::sleep(Duration::from_micros(random.u64(..60_000)));
        process.kill().unwrap();
        process.wait().unwrap();
    }
}

#[tokio::test]
async fn a_data_folder_its_snapshots_and_its_exports_open_whole() {
    let server = Server::launch(binary(), folder_of(&files(&fixture("folder"))), vec![]);
    let listed = server.get("/v1/collections").await.expect(200);
    for (number, name) in COLLECTIONS.into_iter().enumerate() {
        let settings = &listed["collections"][number];
        assert_eq!((&settings["name"], &settings["items"]), (&json!(name), &json!(5)));
        assert_eq!(settings["public"], json!({"metadata": [], "filter": null}));
        let restored = format!("restored-{name}");
        server.put_file(&format!("{restored}/snapshot"), read(name, "snapshot")).await.expect(201);
        let imported = format!("imported-{name}");
        server.put(&imported, settings.clone()).await.expect(201);
        import(&server, &imported, NDJSON, read(name, "ndjson")).await.expect(200);
        for collection in [name, &restored, &imported] {
            assert_whole(&server, collection, name).await;
            server.delete(&format!("{collection}/items/sea-1")).await.expect(204);
        }
    }
}

#[tokio::test]
async fn a_kill_at_any_point_of_the_migration_loses_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..12 {
        let data = folder_of(&files(&fixture("folder")));
        kill_while_starting(data.path(), &[], &mut random);
        let server = Server::launch(binary(), data, vec![]);
        for name in COLLECTIONS {
            assert_whole(&server, name, name).await;
        }
    }
}

/// A database with the first schema, and the rows of the fixture's.
async fn first_postgres() -> Url {
    let data = folder_of(&files(&fixture("folder")));
    let file = data.path().join("lookalike.db");
    let mut sqlite = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
    let mut script = include_str!("../../migrations/postgres/0001_initial.sql").to_owned();
    script += "CREATE TABLE lookalike_schema (version bigint PRIMARY KEY);
        INSERT INTO lookalike_schema VALUES (1);";
    let tables = [
        ("collections", "slot uuid name state version token touched had_thumbnails settings", ""),
        ("items", "collection version ordinal thumbnail_size id metadata", "words"),
        ("thumbnails", "collection id", "bytes"),
        ("removals", "collection version ordinal id", ""),
        ("positions", "collection version token superseded", ""),
    ];
    for (table, plain, blobs) in tables {
        let plain = plain.split(' ').map(|column| format!("quote({column})"));
        let blobs = blobs.split_whitespace().map(|column| format!(r"quote('\x' || hex({column}))"));
        let values = plain.chain(blobs).collect::<Vec<_>>().join(" || ',' || ");
        let select = AssertSqlSafe(format!("SELECT {values} FROM {table}"));
        for row in sqlx::raw_sql(select).fetch_all(&mut sqlite).await.unwrap() {
            let values: String = row.get(0);
            script += &format!("INSERT INTO {table} OVERRIDING SYSTEM VALUE VALUES ({values});");
        }
    }
    let url = postgres::create_database().await;
    postgres::run(&url, &script).await;
    url
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_postgresql_database_opens_whole_after_kills_and_shuts_out_old_replicas() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..4 {
        let url = first_postgres().await;
        let args = ["--database-url", url.as_str()];
        // Every read of a head and every write of the first release starts with this.
        let old_statement = "SELECT uuid, settings, version, token FROM collections";
        let mut old = PgConnection::connect(url.as_str()).await.unwrap();
        sqlx::query(old_statement).fetch_all(&mut old).await.unwrap();

        kill_while_starting(tempfile::tempdir().unwrap().path(), &args, &mut random);
        let server = Server::with(&args);
        for name in COLLECTIONS {
            assert_whole(&server, name, name).await;
        }
        assert!(sqlx::query(old_statement).fetch_all(&mut old).await.is_err());
        postgres::drop_database(&url).await;
    }
}
