use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc;

use tempfile::TempDir;

use super::*;

const CONTENT: &str = "0123456789";
const REPOSITORY: Repository = Repository {
    name: "maker/model",
    revision: "abc",
    files: &[PublishedFile {
        name: "weights",
        bytes: 10,
        hash: "sha256:84d89877f0d4041efb6bf91a16f0248f2fd573e6af05c19f96bedb9f882f7882",
    }],
};

const WHOLE: &str = "200 OK\r\nContent-Length: 10\r\n\r\n0123456789";
const BROKEN_OFF: &str = "200 OK\r\nContent-Length: 10\r\n\r\n0123";
const REST: &str = "206 Partial Content\r\nContent-Length: 6\r\n\r\n456789";
const BUSY: &str = "429 Too Many Requests\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n";
const REFUSED: &str = "401 Unauthorized\r\nContent-Length: 0\r\n\r\n";

struct Trial {
    /// The file's content, or why there is none.
    outcome: Result<String, String>,
    /// The head of each, in lower case.
    requests: Vec<String>,
    /// The unfinished file afterwards.
    left: Option<String>,
}

/// Downloads from a hub that gives these answers in turn, after an earlier run has `left` a part.
fn trial(left: &str, answers: &'static [&str]) -> Trial {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            sender.send(head.join("\n").to_lowercase()).unwrap();
            let answer = answer.replacen("\r\n", "\r\nConnection: close\r\n", 1);
            stream.write_all(format!("HTTP/1.1 {answer}").as_bytes()).unwrap();
        }
    });

    #[expect(deprecated, reason = "reqwest needs a provider even for plain HTTP")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("weights");
    let part_path = folder.path().join("weights.incomplete");
    fs::write(&part_path, left).unwrap();
    let hub = Hub { url, token: Some("secret".into()), timeout: Duration::from_secs(60) };
    let outcome = hub.download(&REPOSITORY, &REPOSITORY.files[0], &path, &|_| ());
    assert_eq!(path.exists(), outcome.is_ok());
    Trial {
        outcome: outcome.map(|_| fs::read_to_string(path).unwrap()).map_err(|e| format!("{e:#}")),
        requests: requests.try_iter().collect(),
        left: fs::read_to_string(part_path).ok(),
    }
}

#[test]
fn a_download_outlasts_a_busy_hub_and_a_broken_transfer() {
    let trial = trial("", &[BUSY, BROKEN_OFF, REST]);
    assert_eq!(trial.outcome.unwrap(), CONTENT);
    assert_eq!(trial.left, None);
    assert!(trial.requests[0].starts_with("get /maker/model/resolve/abc/weights "));
    assert!(trial.requests[0].contains("authorization: bearer secret"));
    assert!(trial.requests[2].contains("range: bytes=4-"));
}

#[test]
fn what_has_arrived_is_kept_for_the_next_run() {
    let first = trial("", &[BROKEN_OFF, REFUSED]);
    assert!(first.outcome.unwrap_err().contains("HF_TOKEN"));
    assert_eq!(trial(&first.left.unwrap(), &[REST]).outcome.unwrap(), CONTENT);
}

#[test]
fn a_sign_in_page_does_not_cost_what_has_arrived() {
    let trial = trial("0123", &["200 OK\r\nContent-Length: 7\r\n\r\nSign in"]);
    assert!(trial.outcome.unwrap_err().contains("not that model"));
    assert_eq!(trial.left.unwrap(), "0123");
}

#[test]
fn a_mirror_may_ignore_the_range() {
    assert_eq!(trial("0123", &[WHOLE]).outcome.unwrap(), CONTENT);
}

#[test]
fn a_damaged_part_is_fetched_afresh() {
    assert_eq!(trial("oops", &[REST, WHOLE]).outcome.unwrap(), CONTENT);
    assert_eq!(trial("longer than the file", &[WHOLE]).outcome.unwrap(), CONTENT);
}

#[test]
fn another_file_is_not_kept() {
    let trial = trial("", &["200 OK\r\nContent-Length: 10\r\n\r\n9876543210"]);
    assert!(trial.outcome.unwrap_err().contains("not the published one"));
    assert_eq!(trial.left, None);
}

#[test]
fn pauses_double_and_then_end() {
    let pauses = (0..).map_while(|retries| pause_before_retry(retries, None));
    let millis: Vec<_> = pauses.map(|pause| pause.as_millis()).collect();
    assert_eq!(millis, [500, 1000, 2000, 4000, 8000]);
}

#[test]
fn the_hub_sets_the_pause_within_reason() {
    let pause = |name: &'static str, value: &str| {
        let mut headers = HeaderMap::new();
        headers.insert(name, value.parse().unwrap());
        pause_before_retry(0, asked_pause(&headers)).map(|pause| pause.as_millis())
    };
    assert_eq!(pause("retry-after", "7"), Some(7000));
    assert_eq!(pause("retry-after", "86400"), None);
    assert_eq!(pause("retry-after", "soon"), Some(500));
    assert_eq!(pause("ratelimit", r#""resolvers";r=0;t=55"#), Some(55_000));
    assert_eq!(pause("ratelimit", r#""resolvers";r=2999;t=55"#), Some(500));
}
