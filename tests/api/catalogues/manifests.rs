//! `add --manifest`.

use std::time::Duration;

use serde_json::json;

use super::host::Host;
use crate::cli::desk::{Desk, counts, run};
use crate::harness::{ids, picture, png};

const ADD: &str = "add c --manifest shop/list.csv";

#[tokio::test]
async fn a_sheet_gives_the_same_items_however_it_was_saved() {
    let desk = Desk::new(&[]);
    desk.write("shop/img/1.png", png(picture(1)));
    desk.write("shop/img/2.png", png(picture(2)));
    let plain = "id,file,title,code,price,live\n007,img/1.png,\"Café, 5\"\"\",012,19.90,true\n8,img/2.png,,13,1200,false\n";
    let german = "Preisliste;;;\r\n\r\nID;File;Title;CODE;Price;Live;\r\n007;img\\1.png;\"Café, 5\"\"\";012;19,90;TRUE;\r\n;;;;;;\r\n8;img\\2.png;;13;1.200;FALSE;\r\n";
    let tabs = german.replace(';', "\t");
    let utf16 = format!("\u{feff}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = json!({
        "007": {"title": "Café, 5\"", "code": "012", "price": 19.9, "live": true},
        "8": {"code": "13", "price": 1200, "live": false},
    });
    for saved in [plain.into(), format!("\u{feff}{german}").into_bytes(), utf16] {
        desk.write("shop/list.csv", saved);
        desk.run(ADD).ok();
        assert_eq!(json!(desk.items().await), expected);
        desk.run("collections drop c").ok();
    }
    desk.write("shop/list.csv", encoding_rs::WINDOWS_1252.encode(plain).0);
    desk.run(ADD).failed("line 2 is not UTF-8");
    desk.run(&format!("{ADD} --encoding windows-1252")).ok();
    assert_eq!(json!(desk.items().await), expected);
    assert_eq!(
        ids(&desk.json(r#"search c shop/img/2.png --filter {"price":{"$lt":50}}"#)),
        ["007"]
    );

    desk.write("shop/list.csv", "id;file;price\n1;img/1.png;1,234\n");
    desk.run(ADD).failed("line 2: the `price` 1,234 can be read in two ways");
    desk.write("shop/list.csv", "sku,picture\n1,img/1.png\n");
    desk.run(ADD).failed("no header");
}

#[tokio::test(flavor = "multi_thread")]
async fn downloads_are_polite_and_a_bad_row_costs_no_other() {
    let desk = Desk::new(&[]);
    let host = Host::start().await;
    let good = ["0", "1", "2", "3", "4", "5", "busy", "flaky"];
    (0..).zip(good).for_each(|(seed, name)| host.put(name, png(picture(seed))));
    host.put("page", "<html>".into());
    let names = good.into_iter().chain(["moved-0", "missing", "page", "endless", "0"]);
    let rows: String = names.map(|name| format!("{name},{}/{name}\n", host.url)).collect();
    desk.write(
        "shop/list.csv",
        format!("id,url\n{rows}\nx,file:///etc/passwd\ny,a,b\n,{}/0\n", host.url),
    );
    let mut command = desk.command(&format!("{ADD} --max-download-mb 1 --connections 3"));
    let ran = run(command.env("LOOKALIKE_KEY", "secret"));
    for (line, cause) in [
        (11, "404"),
        (12, "HTML"),
        (13, "--max-download-mb"),
        (14, "line 2 has the same id"),
        (16, "http://"),
        (17, "3 cells"),
        (18, "no id"),
    ] {
        let is_named =
            |said: &str| said.starts_with(&format!("line {line}")) && said.contains(cause);
        assert!(ran.err.lines().any(is_named), "{line} {cause}: {}", ran.err);
    }
    assert!(ran.failed("7 rows could not be stored").contains("Stored 9 rows"));
    let log = host.log.lock().unwrap();
    assert!(!log.saw_a_key && (2..=3).contains(&log.most_at_once), "{}", log.most_at_once);
    assert!(log.asked["busy"][1] - log.asked["busy"][0] >= Duration::from_secs(1));
    assert_eq!(log.asked["missing"].len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_run_fetches_only_what_changed_and_updates_metadata() {
    let desk = Desk::new(&[]);
    let host = Host::start().await;
    let names = ["plain", "plain-2", "tagged-1", "tagged-2"];
    (0..).zip(names).for_each(|(seed, name)| host.put(name, png(picture(seed))));
    let write = |rows: &str| {
        desk.write("shop/list.csv", format!("id,url,price\n{}", rows.replace('@', &host.url)));
    };
    write("a,@/plain,1\nb,@/plain,2\nc,@/tagged-1,3\nd,@/tagged-2,4\ne,@/plain,5\n");
    assert_eq!(counts(desk.json(ADD)), [5, 0, 0, 0]);
    desk.server.patch("c/items/b", json!({"metadata": {"stars": 5}})).await.expect(200);
    desk.server.put_file("c/items/upload", png(picture(7))).await.expect(201);
    host.take_sent();
    assert_eq!(counts(desk.json(ADD)), [0, 5, 0, 0]);
    assert!(host.take_sent().is_empty());

    host.put("tagged-2", png(picture(9)));
    write("a,@/plain,1.5\nb,@/plain-2,2\nc,@/tagged-1,\nd,@/tagged-2,4\n");
    let summary = desk.json(ADD);
    assert_eq!(["stored", "updated", "gone"].map(|name| &summary[name]), [2, 2, 1]);
    assert_eq!(host.take_sent(), ["plain-2", "tagged-2"]);

    write("a,@/missing,9\nb,@/plain-2,2\nc,@/tagged-1,\nd,@/tagged-2,4\n");
    desk.run(&format!("{ADD} --prune")).failed("line 2 (a)");
    let expected = json!({
        "a": {"price": 9}, "b": {"price": 2, "stars": 5}, "c": {}, "d": {"price": 4}, "upload": {},
    });
    assert_eq!(json!(desk.items().await), expected);
}
