//! The App's identity, and the tokens that it is given.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;

use super::api::Api;
use super::client::{Account, Client, Credential};
use super::registration::Owner;
use super::request::Request;
use super::transport::Transport;
use super::types::{AppId, InstallationId};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::model::RepoName;

/// A token is replaced this long before it expires, so that none lapses in the middle of a fetch.
const TOKEN_MARGIN: SignedDuration = SignedDuration::from_mins(15);
/// Not all of GitHub's servers know a new token at once.
const TOKEN_SETTLES_IN: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct App(Arc<Shared>);

struct Shared {
    id: AppId,
    key: EncodingKey,
    transport: Arc<Transport>,
    account: Arc<Account>,
    slug: OnceCell<String>,
    /// As GitHub last named it.
    owner: Mutex<Option<Owner>>,
    installations: Mutex<HashMap<InstallationId, Tenant>>,
}

#[derive(Default)]
struct Tenant {
    account: Arc<Account>,
    grants: HashMap<Option<RepoName>, Arc<Grant>>,
}

/// An installation's access to one repository or, with none named, to its list of repositories.
pub(super) struct Grant {
    installation: InstallationId,
    repo: Option<RepoName>,
    /// Held while a token is made, so that callers share one.
    token: tokio::sync::Mutex<Option<Minted>>,
}

struct Minted {
    token: SecretString,
    at: Instant,
    expires: Timestamp,
}

impl App {
    /// Reads the App's private key, and proves that it can sign.
    pub fn new(api: &Api, id: AppId, key_file: &Path) -> Result<Self> {
        let name = key_file.display();
        let pem = std::fs::read(key_file).doing(format_args!("read the App's key {name}"))?;
        let unusable = || {
            Error::input(
                format!("{name} is not an RSA private key in PEM form"),
                "use the .pem file from `pinset setup`, or generate one in the App's settings",
            )
        };
        let app = Self(Arc::new(Shared {
            id,
            key: EncodingKey::from_rsa_pem(&pem).map_err(|_| unusable())?,
            transport: Arc::new(Transport::new(api)),
            account: Arc::default(),
            slug: OnceCell::new(),
            owner: Mutex::default(),
            installations: Mutex::default(),
        }));
        app.jwt().map_err(|_| unusable())?;
        Ok(app)
    }

    pub fn id(&self) -> AppId {
        self.0.id
    }

    /// A client whose tokens open only `repo`, and whatever is public.
    pub fn installation(&self, id: InstallationId, repo: &RepoName) -> Client {
        self.client_for(id, Some(repo.clone()))
    }

    /// A new token that can read `repo`'s contents and do nothing else, to be handed on.
    pub async fn reading_token(&self, id: InstallationId, repo: &RepoName) -> Result<SecretString> {
        #[derive(Deserialize)]
        struct Token {
            token: String,
        }
        let request = Request::to("app/installations")
            .item(id)
            .path("access_tokens")
            .post(json!({"repositories": [repo.name()], "permissions": {"contents": "read"}}));
        let answer = self.client()?.repeat(&request, None).await?;
        Ok(answer.success::<Token>(&request)?.token.into())
    }

    /// Drops an installation's tokens and cached answers, once it is removed or its permissions
    /// have changed.
    pub fn forget(&self, id: InstallationId) {
        self.tenants().remove(&id);
    }

    pub(super) fn client_for(&self, id: InstallationId, repo: Option<RepoName>) -> Client {
        let mut tenants = self.tenants();
        let tenant = tenants.entry(id).or_default();
        let grant = tenant.grants.entry(repo.clone()).or_insert_with(|| {
            Arc::new(Grant {
                installation: id,
                repo,
                token: tokio::sync::Mutex::default(),
            })
        });
        Client {
            transport: self.0.transport.clone(),
            account: tenant.account.clone(),
            credential: Credential::Installation(self.clone(), grant.clone()),
            lost_a_write: Arc::default(),
        }
    }

    /// A client that speaks as the App itself, for the next few minutes.
    pub(super) fn client(&self) -> Result<Client> {
        Ok(Client {
            transport: self.0.transport.clone(),
            account: self.0.account.clone(),
            credential: Credential::Fixed(Some(self.jwt()?)),
            lost_a_write: Arc::default(),
        })
    }

    /// The login under which the App writes.
    pub async fn login(&self) -> Result<String> {
        let ask = || async { Ok::<_, Error>(self.profile().await?.slug) };
        Ok(format!("{}[bot]", self.0.slug.get_or_try_init(ask).await?))
    }

    /// Whether `account` owns the App. An enterprise's App can only be installed within that.
    pub async fn belongs_to(&self, account: &str) -> Result<bool> {
        let is_it = |owner: &Owner| {
            let login = owner.login.as_ref();
            login.is_none_or(|login| login.eq_ignore_ascii_case(account))
        };
        let known = || self.0.owner.lock().unwrap_or_else(PoisonError::into_inner);
        if known().as_ref().is_some_and(is_it) {
            return Ok(true);
        }
        // The owner may have been renamed.
        let owner = self.owner().await?;
        Ok(is_it(known().insert(owner)))
    }

    fn tenants(&self) -> MutexGuard<'_, HashMap<InstallationId, Tenant>> {
        let tenants = self.0.installations.lock();
        tenants.unwrap_or_else(PoisonError::into_inner)
    }

    fn jwt(&self) -> Result<SecretString> {
        // A minute's slack at each end of GitHub's ten, for clocks that disagree.
        let now = Timestamp::now().as_second();
        let claims = json!({"iss": self.0.id, "iat": now - 60, "exp": now + 540});
        jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.0.key)
            .map(SecretString::from)
            .map_err(|error| Error::bug(format!("cannot sign with the App's key: {error}")))
    }
}

impl Grant {
    pub async fn token(&self, app: &App) -> Result<SecretString> {
        let mut held = self.token.lock().await;
        if let Some(minted) = &*held
            && minted.expires.duration_since(Timestamp::now()) > TOKEN_MARGIN
        {
            return Ok(minted.token.clone());
        }
        Ok(held.insert(self.mint(app).await?).token.clone())
    }

    /// Whether `token` is so new that a refusal of it may pass.
    pub async fn is_new(&self, token: &SecretString) -> bool {
        self.token.lock().await.as_ref().is_some_and(|minted| {
            minted.token.expose_secret() == token.expose_secret()
                && minted.at.elapsed() < TOKEN_SETTLES_IN
        })
    }

    /// Forgets `refused`, unless another caller has already replaced it.
    pub async fn discard(&self, refused: &SecretString) {
        let mut held = self.token.lock().await;
        held.take_if(|minted| minted.token.expose_secret() == refused.expose_secret());
    }

    // Boxed, because making a token is itself a request that asks for one.
    fn mint(&self, app: &App) -> futures_util::future::BoxFuture<'_, Result<Minted>> {
        #[derive(Deserialize)]
        struct Token {
            token: String,
            expires_at: Timestamp,
        }
        let client = app.client();
        Box::pin(async move {
            let request = Request::to("app/installations")
                .item(self.installation)
                .path("access_tokens")
                .post(match &self.repo {
                    Some(repo) => json!({"repositories": [repo.name()]}),
                    None => json!({"permissions": {"metadata": "read"}}),
                });
            let answer = client?.repeat(&request, None).await?;
            match answer.success::<Token>(&request) {
                Ok(made) => Ok(Minted {
                    token: made.token.into(),
                    at: Instant::now(),
                    expires: made.expires_at,
                }),
                Err(error) if error.kind == ErrorKind::Input => Err(Error::new(
                    ErrorKind::Denied,
                    error.cause,
                    "check that the App is still installed on the repository",
                )),
                Err(error) => Err(error),
            }
        })
    }
}
