//! TLS to PostgreSQL, with libpq's `psql` as the judge of what should connect.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use reqwest::Url;
use serde_json::json;
use tempfile::TempDir;

use super::cluster::{Cluster, give_to_postgres, program, succeed};
use crate::harness::{Server, binary};

/// A server with TLS, and a folder of certificates. The authority `public` is the system's.
struct Setup {
    cluster: Cluster,
    certificates: TempDir,
}

impl Setup {
    fn new() -> Self {
        let setup = Self { cluster: Cluster::start(), certificates: TempDir::new().unwrap() };
        let request = |name: &str, rest: &str| {
            setup.openssl(&format!(
                "req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name}.crt {rest}"
            ));
        };
        let named = "-subj /CN=localhost -addext subjectAltName=DNS:localhost";
        for authority in ["own", "public"] {
            request(authority, &format!("-x509 -subj /CN={authority}"));
            let signed = format!(
                "-x509 -CA {authority}.crt -CAkey {authority}.key -addext basicConstraints=CA:FALSE"
            );
            request(&format!("by-{authority}"), &format!("{signed} {named}"));
            request(&format!("client-by-{authority}"), &format!("{signed} -subj /CN=postgres"));
        }
        request("self-signed", &format!("-x509 {named}"));
        setup
    }

    fn folder(&self) -> &Path {
        self.certificates.path()
    }

    fn openssl(&self, arguments: &str) {
        succeed(Command::new("openssl").args(arguments.split(' ')).current_dir(self.folder()));
    }

    fn present(&self, name: &str) {
        for (from, to) in [
            (format!("{name}.crt"), "server.crt"),
            (format!("{name}.key"), "server.key"),
            ("own.crt".into(), "clients.crt"),
        ] {
            std::fs::copy(self.folder().join(from), self.cluster.folder.path().join(to)).unwrap();
        }
        give_to_postgres(self.cluster.folder.path());
        self.cluster.configure("ssl = on\nssl_ca_file = 'clients.crt'");
    }

    fn url(&self, host: &str, parameters: &str) -> Url {
        let mut url = self.cluster.url();
        url.set_host(Some(host)).unwrap();
        url.set_query(Some(parameters));
        url
    }

    fn in_folder(&self, mut command: Command) -> Command {
        command.current_dir(self.folder()).env("HOME", self.folder()).env_remove("SSL_CERT_DIR");
        command.env("SSL_CERT_FILE", self.folder().join("public.crt"));
        command
    }

    fn libpq_connects(&self, url: &Url) -> bool {
        let mut psql = self.in_folder(Command::new(program("psql")));
        psql.args([url.as_str(), "-c", "SELECT 1"]).output().unwrap().status.success()
    }

    async fn assert_works(&self, url: &Url) {
        let args = vec!["--database-url".into(), url.to_string()];
        let server = Server::launch(self.in_folder(binary()), TempDir::new().unwrap().into(), args);
        server.put("c", json!({})).await.expect(201);
        server.delete("c").await.expect(204);
    }

    async fn assert_ends(&self, url: &Url, cause: &str) {
        let mut command = self.in_folder(binary());
        command.args(["--listen", "127.0.0.1:0", "--database-url", url.as_str()]);
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        for _ in 0..1000 {
            if process.try_wait().unwrap().is_none() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        process.kill().ok();
        let output = process.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && said.contains(cause), "{url}: {said}");
    }

    /// `refusal` is what the server must say if it is to refuse.
    async fn assert_as_libpq(&self, host: &str, parameters: &str, refusal: Option<&str>) {
        let url = self.url(host, parameters);
        assert_eq!(self.libpq_connects(&url), refusal.is_none(), "libpq on {url}");
        match refusal {
            Some(cause) => self.assert_ends(&url, cause).await,
            None => self.assert_works(&url).await,
        }
    }
}

#[tokio::test]
#[ignore = "needs root, PostgreSQL's programs and openssl"]
async fn a_server_is_verified_as_libpq_verifies_it() {
    const UNTRUSTED: Option<&str> = Some("no trusted authority");
    let setup = Setup::new();
    let check =
        async |parameters, refusal| setup.assert_as_libpq("localhost", parameters, refusal).await;
    check("sslmode=require", Some("does not support TLS")).await;
    check("sslmode=require&sslrootcert=own.crt", Some("does not support TLS")).await;

    setup.present("by-own");
    check("sslmode=require", None).await;
    check("sslmode=require&sslrootcert=public.crt", UNTRUSTED).await;
    check("sslmode=verify-full&sslrootcert=own.crt", None).await;
    check("sslmode=verify-full&sslrootcert=missing.crt", Some("sslrootcert")).await;
    check("sslmode=require&channel_binding=require", Some("channel_binding")).await;
    setup.assert_as_libpq("127.0.0.1", "sslmode=verify-ca&sslrootcert=own.crt", None).await;
    setup
        .assert_as_libpq(
            "127.0.0.1",
            "sslmode=verify-full&sslrootcert=own.crt",
            Some("subjectAltName"),
        )
        .await;
    setup.assert_ends(&setup.url("localhost", "sslrootcert=system"), "no trusted authority").await;

    setup.present("by-public");
    check("sslmode=verify-ca", Some("needs sslrootcert")).await;
    check("sslmode=verify-ca&sslrootcert=own.crt", UNTRUSTED).await;
    check("sslmode=verify-full&sslrootcert=own.crt", UNTRUSTED).await;
    // libpq knows `system` from version 16 on.
    setup.assert_works(&setup.url("localhost", "sslrootcert=system")).await;
    setup
        .assert_ends(&setup.url("localhost", "sslrootcert=system&sslmode=require"), "verify-full")
        .await;

    setup.present("self-signed");
    check("sslmode=require", None).await;
    check("sslmode=verify-full&sslrootcert=self-signed.crt", None).await;
    check("sslmode=verify-full&sslrootcert=own.crt", Some("self-signed")).await;

    setup.openssl("x509 -in self-signed.crt -key self-signed.key -days -1 -out expired.crt");
    setup.openssl("pkey -in self-signed.key -out expired.key");
    setup.present("expired");
    check("sslmode=verify-ca&sslrootcert=expired.crt", Some("xpired")).await;

    let rules = "hostssl all all 127.0.0.1/32 cert";
    std::fs::write(setup.cluster.folder.path().join("pg_hba.conf"), rules).unwrap();
    setup.present("by-own");
    check("sslmode=verify-full&sslrootcert=own.crt&sslcert=client-by-own.crt&sslkey=client-by-own.key", None).await;
    check("sslmode=verify-full&sslrootcert=own.crt", Some("client certificate")).await;

    // OpenSSL no longer issues version 1, so the field is cut out of a later certificate.
    setup.openssl("x509 -in by-own.crt -outform der -out version-3.der");
    let version_3 = std::fs::read(setup.folder().join("version-3.der")).unwrap();
    std::fs::write(setup.folder().join("version-1.der"), without_version(&version_3)).unwrap();
    setup.openssl("x509 -in version-1.der -inform der -out version-1.crt");
    setup.openssl("pkey -in by-own.key -out version-1.key");
    setup.present("version-1");
    for parameters in ["", "sslmode=verify-ca&sslrootcert=own.crt"] {
        setup.assert_ends(&setup.url("localhost", parameters), "X.509 version 1").await;
    }
}

/// A certificate starts with two nested sequences, each with a length of two bytes, and then five
/// bytes of version.
fn without_version(certificate: &[u8]) -> Vec<u8> {
    let shortened =
        |at: usize| (u16::from_be_bytes([certificate[at], certificate[at + 1]]) - 5).to_be_bytes();
    [&certificate[..2], &shortened(2), &certificate[4..6], &shortened(6), &certificate[13..]]
        .concat()
}
