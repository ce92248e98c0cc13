//! Verifies a server as libpq does, and says what to do when it cannot be verified.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use super::address::{Trust, invalid};
use crate::error::Result;

pub fn configure(trust: &Trust) -> Result<ClientConfig> {
    let listed = certificates("sslrootcert", &trust.authorities)?;
    let mut authorities = RootCertStore::empty();
    authorities.add_parsable_certificates(listed.iter().cloned());
    #[expect(deprecated, reason = "the process has one provider, which sqlx uses too")]
    let builder = ClientConfig::builder();
    let algorithms = builder.crypto_provider().signature_verification_algorithms;
    let verifier =
        Verifier { listed, authorities, checks_host_name: trust.checks_host_name, algorithms };
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    match (&trust.client_certificate, &trust.client_key) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(certificate), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(key).map_err(|error| {
                invalid(format!("`sslkey` must be a PEM file with an unencrypted key: {error}"))
            })?;
            let config = builder.with_client_auth_cert(certificates("sslcert", certificate)?, key);
            config.map_err(|error| {
                invalid(format!("cannot use `sslcert` and `sslkey`: {}", explain(&error)))
            })
        }
        _ => Err(invalid("`sslcert` and `sslkey` must be given together")),
    }
}

fn certificates(parameter: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let unusable = |cause: String| {
        invalid(format!("`{parameter}` must be a PEM file of certificates: {cause}"))
    };
    let certificates: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(error.to_string()))?;
    if certificates.is_empty() { Err(unusable("it holds none".into())) } else { Ok(certificates) }
}

/// The cause of a failed handshake, and the cure.
pub fn explain(error: &rustls::Error) -> String {
    use CertificateError::{BadSignature, NotValidForName, NotValidForNameContext, UnknownIssuer};
    match error {
        _ if is_flaw(error, "UnsupportedCertVersion") => "the certificate is X.509 version 1; issue \
            one of version 3, by giving it a subjectAltName"
            .into(),
        _ if is_flaw(error, SELF_SIGNED) => {
            "the server's certificate is self-signed and not trusted; set `sslrootcert` to a copy of it".into()
        }
        rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            "no trusted authority signed the server's certificate; set `sslrootcert` to the \
             certificate of the one that did"
                .into()
        }
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "the server's certificate does not have the URL's host as a subjectAltName; use a name \
             that it has, or sslmode=verify-ca"
                .into()
        }
        other => other.to_string(),
    }
}

/// `openssl req -x509` marks a certificate as an authority's, which no server may be on the web.
const SELF_SIGNED: &str = "CaUsedAsEndEntity";

/// rustls passes these on from its certificate parser, whose error type it does not export.
fn is_flaw(error: &rustls::Error, name: &str) -> bool {
    matches!(error, rustls::Error::InvalidCertificate(CertificateError::Other(flaw)) if format!("{flaw:?}").contains(name))
}

#[derive(Debug)]
struct Verifier {
    listed: Vec<CertificateDer<'static>>,
    authorities: RootCertStore,
    checks_host_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        let algorithms = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.authorities,
            chain,
            now,
            algorithms,
        ) {
            // Its dates have been checked by then, and the file vouches for this very certificate.
            Err(error) if is_flaw(&error, SELF_SIGNED) && self.listed.contains(certificate) => {}
            outcome => outcome?,
        }
        if self.checks_host_name {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
