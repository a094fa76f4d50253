//! A lease whose holder has no database, and names it in each call by a ticket.

use sha2::{Digest, Sha256};

use super::{COLUMNS, Lease, MINE};
use crate::error::Result;
use crate::store::{Store, random_id};

/// Neither a ticket nor a holder alone leads to the lease, and the database shows neither.
fn token(holder: &str, ticket: &str) -> String {
    hex::encode(Sha256::digest(format!("{holder}/{ticket}")))
}

impl Lease {
    /// Gives the ticket with which `holder`, and nobody else, can resume this lease.
    pub async fn hand_over(&mut self, holder: &str) -> Result<String> {
        // The row forgets which generation was claimed as soon as another request comes.
        let ticket = format!("{}.{}", self.generation, random_id()?);
        let token = token(holder, &ticket);
        let sql = format!("UPDATE jobs SET lease = $3 WHERE {MINE}");
        self.store.db.write(self.query(&sql).bind(&token)).await?;
        self.token = token;
        Ok(ticket)
    }
}

impl Store {
    /// `None` once the lease has ended or passed to another. It may still have run out.
    pub async fn resume(&self, holder: &str, ticket: &str) -> Result<Option<Lease>> {
        let Some(Ok(generation)) = ticket.split('.').next().map(str::parse) else {
            return Ok(None);
        };
        let token = token(holder, ticket);
        let sql = format!("SELECT {COLUMNS} FROM jobs WHERE lease = $1");
        let query = sqlx::query(&sql).bind(token.clone());
        let Some(row) = query.fetch_optional(&self.db.reader).await? else {
            return Ok(None);
        };
        Ok(Some(Lease {
            generation,
            ..Lease::read(self, token, &row)?
        }))
    }
}
