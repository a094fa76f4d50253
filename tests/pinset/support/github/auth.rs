//! Who is calling, and what they may do.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use axum::http::HeaderMap;
use base64::prelude::*;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::APP_ID;
use super::http::Reply;
use super::state::{Caller, Permissions, State, Time, now};

pub struct Key {
    pub pem: String,
    public: Vec<u8>,
}

/// The App's key, made once for each test process.
pub fn key() -> &'static Key {
    static KEY: LazyLock<Key> = LazyLock::new(|| {
        let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
        let base64 = BASE64_STANDARD.encode(pair.as_der().unwrap().as_ref());
        let lines: Vec<_> = base64
            .as_bytes()
            .chunks(64)
            .map(String::from_utf8_lossy)
            .collect();
        let label = "PRIVATE KEY";
        let pem = format!(
            "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
            lines.join("\n")
        );
        Key {
            pem,
            public: pair.public_key().as_ref().into(),
        }
    });
    &KEY
}

fn verify_jwt(jwt: &str) -> Option<()> {
    let (signed, signature) = jwt.rsplit_once('.')?;
    let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).ok();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &key().public);
    public.verify(signed.as_bytes(), &decode(signature)?).ok()?;
    let claims: Value = serde_json::from_slice(&decode(signed.split_once('.')?.1)?).ok()?;
    let (issued, expires) = (claims["iat"].as_i64()?, claims["exp"].as_i64()?);
    let now = Timestamp::now().as_second();
    (claims["iss"] == APP_ID && issued <= now && now < expires && expires <= now + 600)
        .then_some(())
}

pub fn allows(permissions: &Permissions, name: &str, level: &str) -> bool {
    permissions
        .get(name)
        .is_some_and(|held| held == level || held == "write")
}

impl State {
    pub fn issue_token(
        &mut self,
        prefix: &str,
        caller: Caller,
        life: SignedDuration,
    ) -> (String, Time) {
        // Installation tokens now hold a JWT, and are about this long.
        let part = || {
            (0..170)
                .map(|_| fastrand::alphanumeric())
                .collect::<String>()
        };
        let token = format!("{prefix}_{APP_ID}_{}.{}.{}", part(), part(), part());
        self.tokens.insert(token.clone(), (caller, now() + life));
        (token, now() + life)
    }

    /// None for a credential that is wrong or has expired.
    pub fn authenticate(&self, headers: &HeaderMap) -> Option<Caller> {
        let Some(header) = headers.get("authorization") else {
            return Some(Caller::Anonymous);
        };
        let (scheme, mut token) = header.to_str().ok()?.split_once(' ')?;
        let basic;
        if scheme.eq_ignore_ascii_case("basic") {
            basic = String::from_utf8(BASE64_STANDARD.decode(token).ok()?).ok()?;
            token = basic.split_once(':')?.1;
        }
        let Some((caller, expires)) = self.tokens.get(token) else {
            return verify_jwt(token).map(|()| Caller::App);
        };
        let installed = match caller {
            Caller::Installation { id, .. } => {
                self.installations.get(id).is_some_and(|i| !i.suspended)
            }
            _ => true,
        };
        (installed && Timestamp::now() < *expires).then(|| caller.clone())
    }

    /// Lets `caller` use `permission` at `level` (`read` or `write`), or refuses as GitHub would.
    pub fn authorize(
        &self,
        caller: &Caller,
        repo: &str,
        permission: &str,
        level: &str,
    ) -> Result<(), Reply> {
        let repo = self
            .repos
            .get(&repo.to_lowercase())
            .ok_or_else(Reply::not_found)?;
        if repo.ip_allow_list && *caller != Caller::Anonymous {
            let message = format!(
                "Although you appear to have the correct authorization credentials, the `{}` \
                 organization has an IP allow list enabled, and your IP address is not permitted \
                 to access this resource.",
                repo.owner()
            );
            return Err(Reply::error(403, &message));
        }
        let (member, allowed) = match caller {
            Caller::App => return Err(Reply::error(401, "Bad credentials")),
            Caller::Anonymous => (false, false),
            Caller::Person(login) => {
                let role = repo.roles.get(login).map_or("none", String::as_str);
                let writer = matches!(role, "admin" | "maintain" | "write");
                (
                    role != "none",
                    level == "read" || writer && permission != "checks",
                )
            }
            Caller::Installation {
                id,
                repos,
                permissions,
            } => (
                repos.contains(&repo.name) && self.installation_on(&repo.name) == Some(*id),
                allows(permissions, permission, level),
            ),
        };
        if member && allowed || !repo.private && level == "read" {
            Ok(())
        } else if repo.private && !member {
            Err(Reply::not_found())
        } else if *caller == Caller::Anonymous {
            Err(Reply::error(401, "Requires authentication"))
        } else {
            Err(
                Reply::error(403, "Resource not accessible by integration").header(
                    "x-accepted-github-permissions",
                    format!("{permission}={level}"),
                ),
            )
        }
    }
}
