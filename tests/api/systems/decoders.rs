//! The decoders that run in a process of their own.

use std::process::Command;

use serde_json::json;

use crate::harness::{Server, ids};

const HEIC: &[u8] = include_bytes!("../../pictures/coded/scene.heic");
const AVIF: &[u8] = include_bytes!("../../pictures/coded/scene.avif");

#[tokio::test]
async fn a_decoder_that_panics_refuses_the_file_and_leaves_the_log_alone() {
    let server = Server::with(&["--log-format", "json"]);
    server.put("c", json!({})).await.expect(201);
    server.put_file("c/items/heic", HEIC).await.expect(201);
    let mut refusals = 0;
    for place in (AVIF.len() / 2..AVIF.len()).step_by(AVIF.len() / 60) {
        let mut damaged = AVIF.to_vec();
        damaged[place] ^= 0xff;
        let reply = server.post_file("c/search", damaged).await;
        if reply.status != 200 {
            reply.refused(400, "AVIF file: it is damaged");
            refusals += 1;
        }
    }
    assert!(refusals > 0);
    assert_eq!(ids(&server.post_file("c/search", AVIF).await.expect(200)), ["heic"]);
    let log = server.log.lock().unwrap().clone();
    assert!(log.lines().all(|line| line.starts_with('{')), "{log}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_decoder_that_crashes_costs_only_its_file() {
    let server = Server::start();
    server.put("c", json!({})).await.expect(201);
    // Each of the server's own workers is ended by a signal that it does not expect, if it lives
    // long enough to be seen.
    let crash_workers = async {
        loop {
            for thread in std::fs::read_dir(format!("/proc/{}/task", server.process.id())).unwrap()
            {
                let workers = std::fs::read_to_string(thread.unwrap().path().join("children"));
                for worker in workers.unwrap_or_default().split_whitespace() {
                    Command::new("sh")
                        .args(["-c", &format!("kill -USR1 {worker}")])
                        .output()
                        .unwrap();
                }
            }
            tokio::task::yield_now().await;
        }
    };
    let upload_until_refused = async {
        for _ in 0..200 {
            let reply = server.post_file("c/search", [HEIC, &vec![0; 8 << 20]].concat()).await;
            if reply.status != 200 {
                return reply;
            }
        }
        panic!("no worker was seen");
    };
    tokio::select! {
        () = crash_workers => unreachable!(),
        reply = upload_until_refused => reply.refused(400, "damaged"),
    }
    server.put_file("c/items/a", HEIC).await.expect(201);
}
