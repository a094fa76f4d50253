//! Where GitHub's API is, and how hard to press it.

use std::time::Duration;

use url::Url;

#[derive(Debug, Clone, clap::Args)]
pub struct Api {
    /// The root of the REST API; for Enterprise Server, https://HOST/api/v3
    #[arg(
        id = "github_api",
        long = "github-api",
        env = "PINSET_GITHUB_API",
        value_name = "URL",
        default_value = "https://api.github.com",
        value_parser = parse_root
    )]
    pub root: Url,

    /// How long one request may take
    #[arg(
        id = "github_timeout",
        long = "github-timeout",
        env = "PINSET_GITHUB_TIMEOUT",
        value_name = "TIME",
        default_value = "20s",
        value_parser = parse_time
    )]
    pub timeout: Duration,

    /// The pause between one installation's writes, after a burst of ten
    #[arg(
        id = "github_write_interval",
        long = "github-write-interval",
        env = "PINSET_GITHUB_WRITE_INTERVAL",
        value_name = "TIME",
        default_value = "1s",
        value_parser = parse_time
    )]
    pub write_interval: Duration,
}

impl Api {
    /// The site that people open in a browser, which GitHub derives from the API's root.
    pub fn web_root(&self) -> Url {
        let mut web = self.root.clone();
        let path = self.root.path().trim_end_matches('/');
        if let Some(source) = path.strip_suffix("/api/v3") {
            web.set_path(source);
        } else if let Some(source) = self
            .root
            .domain()
            .and_then(|host| host.strip_prefix("api."))
            && web.set_host(Some(source)).is_err()
        {
            return self.root.clone();
        }
        web
    }
}

fn parse_root(text: &str) -> Result<Url, String> {
    let plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    };
    Url::parse(text).ok().filter(plain).ok_or_else(|| {
        "write it like https://api.github.com or https://HOST/api/v3, with no credentials".into()
    })
}

fn parse_time(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text)
        .ok()
        .filter(|time| *time <= Duration::from_secs(3600))
        .ok_or_else(|| "write a time of at most an hour, like 500ms or 20s".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_web_root_follows_each_kind_of_api_root() {
        for (root, web) in [
            ("https://api.github.com", "https://github.com/"),
            ("https://api.acme.ghe.com/", "https://acme.ghe.com/"),
            ("https://git.example/api/v3/", "https://git.example/"),
            ("https://api.example/api/v3", "https://api.example/"),
        ] {
            let api = Api {
                root: parse_root(root).unwrap(),
                timeout: Duration::ZERO,
                write_interval: Duration::ZERO,
            };
            assert_eq!(api.web_root().as_str(), web);
        }
    }

    #[test]
    fn a_root_is_a_plain_web_address() {
        for root in ["api.github.com", "file:///x", "https://me:pw@git.example"] {
            assert!(parse_root(root).is_err(), "{root}");
        }
    }
}
