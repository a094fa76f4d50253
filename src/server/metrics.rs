//! What `/metrics` shows. No label names a repository or a person: the route has no login.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::error::{Error, Result};

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    pub webhooks: Family<Labels<1>, Counter>,
    pub jobs: Family<Labels<2>, Counter>,
    pub job_seconds: Family<Labels<1>, Histogram>,
    pub checks: Family<Labels<1>, Counter>,
    pub mirror_bytes: Gauge,
    backlog: Family<[(&'static str, String); 1], Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("pinset"),
            webhooks: Family::default(),
            jobs: Family::default(),
            job_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.125, 2.0, 16))
            }),
            checks: Family::default(),
            mirror_bytes: Gauge::default(),
            backlog: Family::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("webhooks", "Deliveries answered", metrics.webhooks.clone());
        registry.register("jobs", "Tries of jobs", metrics.jobs.clone());
        registry.register("job_seconds", "Time per try", metrics.job_seconds.clone());
        registry.register("checks", "Checks concluded", metrics.checks.clone());
        registry.register(
            "mirror_bytes",
            "Mirrors and caches on this machine",
            metrics.mirror_bytes.clone(),
        );
        registry.register(
            "backlog",
            "Jobs running or waiting, on all machines",
            metrics.backlog.clone(),
        );
        metrics
    }

    pub fn render(&self, backlog: Vec<(String, i64)>) -> Result<String> {
        self.backlog.clear();
        for (queue, jobs) in backlog {
            self.backlog.get_or_create(&[("queue", queue)]).set(jobs);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map_err(Error::bug)?;
        Ok(text)
    }
}
