//! `pinset setup`

mod credentials;
mod flow;

use std::net::SocketAddr;
use std::path::PathBuf;

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use url::{Host, Url};

use self::credentials::Folder;
use self::flow::SetupPlan;
use crate::cli::{Exit, block_on, terminal};
use crate::error::{Error, Result};
use crate::github::{Api, AppManifest};

/// GitHub's limit on an App's name.
const MAX_NAME_CHARS: usize = 34;

#[derive(clap::Args)]
pub struct Args {
    /// Where GitHub will reach `pinset serve`, such as https://pinset.example
    #[arg(long, env = "PINSET_PUBLIC_URL", value_parser = parse_public_url)]
    url: Url,

    /// The organisation that will own the App [default: your own account]
    #[arg(long, value_name = "ORG", value_parser = parse_login)]
    org: Option<String>,

    /// Ask for write access to contents, which repinning and mirroring need
    #[arg(long)]
    allow_push: bool,

    /// Ask for write access to workflows too, for pushes whose commits change them
    #[arg(long, requires = "allow_push")]
    allow_workflows: bool,

    /// Ask for write access to Actions, which a gate that is a workflow needs
    #[arg(long)]
    allow_actions: bool,

    /// Where to save the credentials [default: pinset in your configuration folder]
    #[arg(long)]
    dir: Option<PathBuf>,

    /// The port of the local page; name one to forward it over SSH [default: any free one]
    #[arg(long)]
    port: Option<u16>,

    #[command(flatten)]
    api: Api,
}

pub fn run(args: Args) -> Result<Exit> {
    let dir = args
        .dir
        .clone()
        .or_else(|| Some(choose_native_strategy().ok()?.config_dir().join("pinset")))
        .ok_or_else(|| Error::input("this user has no configuration folder", "give --dir"))?;
    let plan = SetupPlan {
        manifest: manifest(&args)?,
        // Before the App exists: GitHub hands out its key only once.
        folder: Folder::prepare(&dir)?,
        address: SocketAddr::from(([127, 0, 0, 1], args.port.unwrap_or(0))),
        public_url: args.url.as_str().trim_end_matches('/').into(),
        org: args.org,
        api: args.api,
    };
    let next_steps = block_on(flow::run(plan))?;
    let steps = next_steps.iter().zip(1..);
    let steps: String = steps
        .map(|(step, n)| format!("{n}. {}\n   {}\n", step.what, step.how))
        .collect();
    terminal::print(&terminal::plain(&format!(
        "\nThe App is registered. Next:\n\n{steps}"
    )))?;
    Ok(Exit::Passed)
}

fn manifest(args: &Args) -> Result<AppManifest> {
    let mut manifest = AppManifest::built_in()?;
    // Names are unique across GitHub. Its page lets the person choose another.
    let owner = args
        .org
        .as_deref()
        .or(args.url.host_str())
        .unwrap_or_default();
    let name = format!("{} for {owner}", manifest.name);
    manifest.name = name.chars().take(MAX_NAME_CHARS).collect();
    for (wanted, permission) in [
        (args.allow_push, "contents"),
        (args.allow_workflows, "workflows"),
        (args.allow_actions, "actions"),
    ] {
        if wanted {
            manifest
                .permissions
                .0
                .insert(permission.into(), "write".into());
        }
    }
    if args.allow_actions {
        manifest.events.push("workflow_run".into());
    }
    Ok(manifest)
}

fn parse_public_url(text: &str) -> Result<Url, String> {
    let mut url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.username().is_empty())
        .filter(|url| url.password().is_none() && url.query().is_none() && url.fragment().is_none())
        .ok_or("write it like https://pinset.example")?;
    let is_local = match url.host() {
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => true,
    };
    if is_local {
        return Err("GitHub cannot send webhooks to this machine's own address; give a public one, or a tunnel's".into());
    }
    // People paste the webhook's address for the server's.
    let path = url.path().trim_end_matches('/');
    let root = path.strip_suffix("/webhook").unwrap_or(path).to_owned();
    url.set_path(&root);
    Ok(url)
}

fn parse_login(text: &str) -> Result<String, String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if text.is_empty() || !text.chars().all(allowed) {
        return Err("give the organisation's login, as in its address on GitHub".into());
    }
    Ok(text.into())
}
