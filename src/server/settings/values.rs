//! Reads the value of one variable. No error repeats it, since a secret is easily set under the
//! wrong name.

use std::fmt::Display;
use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::error::{Error, IoContext, Result};
use crate::github::AppId;

fn invalid(why: impl Display, form: &str) -> Error {
    Error::input(why, format!("set it to {form}"))
}

fn parsed<T: FromStr<Err: Display>>(value: &str, form: &str) -> Result<T> {
    value.trim().parse().map_err(|why| invalid(why, form))
}

pub fn text(value: &str) -> Result<String> {
    Ok(value.trim().into())
}

pub fn secret(value: &str) -> Result<SecretString> {
    Ok(value.trim().into())
}

pub fn secret_file(path: &str) -> Result<SecretString> {
    let content = std::fs::read_to_string(path.trim()).doing("read the file that it names")?;
    match content.trim_start_matches('\u{feff}').trim() {
        "" => Err(invalid("the file is empty", "the secret's file")),
        value => Ok(value.into()),
    }
}

pub fn tokens(list: &SecretString) -> Result<Vec<SecretString>> {
    let tokens = list
        .expose_secret()
        .split(|c: char| c == ',' || c.is_whitespace());
    let check = |token: &str| {
        if token.len() >= 32 && token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(token.into());
        }
        let why = "a token must have at least 32 ASCII characters";
        Err(invalid(why, "the output of `openssl rand -hex 32`"))
    };
    tokens
        .filter(|token| !token.is_empty())
        .map(check)
        .collect()
}

pub fn app_id(value: &str) -> Result<AppId> {
    parsed(value, "the App's numeric id").map(AppId)
}

/// Later errors name this path, so it must not be the key.
pub fn key_file(value: &str) -> Result<PathBuf> {
    if value.contains("PRIVATE KEY") {
        Err(invalid(
            "it holds the key itself",
            "the path of the .pem file",
        ))
    } else {
        Ok(value.trim().into())
    }
}

pub fn folder(value: &str) -> Result<PathBuf> {
    std::path::absolute(value.trim()).map_err(|why| invalid(why, "a folder"))
}

pub fn address(value: &str) -> Result<SocketAddr> {
    parsed(value, "an address such as 127.0.0.1:3000")
}

pub fn web_address(value: &str) -> Result<String> {
    let form = "a URL such as https://pinset.example";
    let url: Url = parsed(value, form)?;
    match url.scheme() {
        "http" | "https" => Ok(url.as_str().trim_end_matches('/').into()),
        _ => Err(invalid("it is not a web address", form)),
    }
}

/// By name, so that no `1` or `true` copied from elsewhere switches a sandbox off.
pub fn unconfined(value: &str) -> Result<bool> {
    match value.trim() {
        "none" => Ok(false),
        "simulations" => Ok(true),
        _ => Err(invalid("it names no sandbox", "simulations, or unset it")),
    }
}

pub fn count(value: &str) -> Result<usize> {
    let count: NonZero<u16> = parsed(value, "a whole number from 1 to 65535")?;
    Ok(count.get().into())
}

/// Gives bytes.
pub fn megabytes(value: &str) -> Result<u64> {
    let megabytes: u32 = parsed(value, "a whole number of megabytes")?;
    Ok(u64::from(megabytes) << 20)
}

pub fn duration(value: &str) -> Result<Duration> {
    let form = "a time from 10ms to 24h, such as 30s or 5m";
    let time = *parsed::<humantime::Duration>(value, form)?;
    if (Duration::from_millis(10)..=Duration::from_hours(24)).contains(&time) {
        Ok(time)
    } else {
        Err(invalid("it is out of range", form))
    }
}

pub fn log_level(value: &str) -> Result<tracing::Level> {
    let unknown = |_| invalid("it names no level", "error, warn, info or debug");
    value.trim().parse().map_err(unknown)
}

pub fn is_json(value: &str) -> Result<bool> {
    match value.trim() {
        "json" => Ok(true),
        "text" => Ok(false),
        _ => Err(invalid("it names no format", "text or json")),
    }
}
