use crate::harness::Server;

#[tokio::test]
async fn the_committed_document_is_the_one_served() {
    let served = Server::start().get("/openapi.json").await.expect(200);
    let served = serde_json::to_string_pretty(&served).unwrap() + "\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == served,
        "run `UPDATE_OPENAPI=1 cargo test --test api openapi`"
    );
}

#[tokio::test]
async fn the_viewer_is_served_and_calls_no_other_host() {
    let server = Server::start();
    assert!(String::from_utf8_lossy(&server.get("/docs").await.bytes).contains("swagger-ui"));
    let script = server.get("/docs/swagger-initializer.js").await.bytes;
    assert!(String::from_utf8_lossy(&script).contains(r#""validatorUrl": "none""#));
}
