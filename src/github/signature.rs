//! Proof that a delivery came from GitHub.

use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

/// Whether `header`, the value of `X-Hub-Signature-256`, signs the raw `body`. The comparison takes
/// constant time.
pub fn signature_matches(secret: &SecretString, header: &[u8], body: &[u8]) -> bool {
    let Some(Ok(claimed)) = header.strip_prefix(b"sha256=").map(hex::decode) else {
        return false;
    };
    Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())
        .is_ok_and(|mac| mac.chain_update(body).verify_slice(&claimed).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_signature_of_the_exact_body_matches() {
        // The test vector in GitHub's guide to validating deliveries.
        let secret = SecretString::from("It's a Secret to Everybody");
        let header = b"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(signature_matches(&secret, header, b"Hello, World!"));
        assert!(!signature_matches(&secret, header, b"Hello, World!\n"));
        assert!(!signature_matches(
            &"other".into(),
            header,
            b"Hello, World!"
        ));
        for part in [&header[..0], &header[..7], &header[..39], &header[7..]] {
            assert!(!signature_matches(&secret, part, b"Hello, World!"));
        }
    }
}
