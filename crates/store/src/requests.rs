//! Requests for a run, passed from the node that received one to a node that can make its preflight.

use std::time::Duration;

use crate::clock::after;
use crate::{Error, Store, now, random_word};

impl Store {
    /// Gives its id. No node takes it once `patience` has passed.
    pub fn pass_request(
        &self,
        pool: Option<&str>,
        body: &str,
        patience: Duration,
    ) -> Result<String, Error> {
        let id = random_word(20)?;
        let insert = "INSERT INTO requests (id, pool, body, is_taken, expires_at) VALUES ($1, $2, $3, 0, $4)";
        self.database.run(insert, cells![&id, pool.unwrap_or_default(), body, after(patience)])?;
        Ok(id)
    }

    /// The ids and bodies of some that are for this node's pools. No other node gets them.
    pub fn take_requests(&self) -> Result<Vec<(String, String)>, Error> {
        let query = "SELECT id, body FROM requests WHERE is_taken = 0 AND expires_at > $1
            AND $2 LIKE '%,' || pool || ',%' ORDER BY expires_at LIMIT 8";
        let mut taken = Vec::new();
        for (id, body) in self
            .database
            .rows::<(String, String)>(query, cells![now().wall, self.seat().listed()])?
        {
            let take = "UPDATE requests SET is_taken = 1 WHERE id = $1 AND is_taken = 0";
            taken.extend((self.database.run(take, cells![&id])? > 0).then_some((id, body)));
        }
        Ok(taken)
    }

    pub fn answer_request(&self, id: &str, answer: &str) -> Result<(), Error> {
        self.database
            .run("UPDATE requests SET answer = $2 WHERE id = $1", cells![id, answer])
            .map(drop)
    }

    /// The answer, once there is one. The request is then forgotten.
    pub fn collect_answer(&self, id: &str) -> Result<Option<String>, Error> {
        let query = "SELECT answer FROM requests WHERE id = $1 AND answer IS NOT NULL";
        let answer = self.database.row(query, cells![id])?;
        if answer.is_some() {
            self.database.run("DELETE FROM requests WHERE id = $1", cells![id])?;
        }
        Ok(answer)
    }
}
