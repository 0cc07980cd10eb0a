//! What a reply cost, even if it broke off before saying.

use serde_json::Value;

/// Fewer than prose or code has, so that an estimate errs high.
const BYTES_PER_TOKEN: usize = 3;
const COUNTS: [&str; 4] =
    ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

/// Tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

#[derive(Default)]
pub(super) struct Meter {
    told: [u64; COUNTS.len()],
    /// Bytes of content since the output was last told, which a stream does only at its end.
    untold: usize,
}

impl Meter {
    /// Takes in an event, or a whole reply.
    pub(super) fn note(&mut self, event: &Value) {
        let usage = event.get("usage").unwrap_or(&event["message"]["usage"]);
        // The API bills a compaction, but leaves it out of the totals.
        let iterations = usage["iterations"].as_array().into_iter().flatten();
        let parts = iterations.filter(|part| part["type"] == "compaction").chain([usage]);
        for (told, name) in self.told.iter_mut().zip(COUNTS) {
            let counts = parts.clone().filter_map(|part| part[name].as_u64());
            // A stream gives running totals, and may leave any of them out.
            *told = counts.fold(0, u64::saturating_add).max(*told);
        }
        if usage["output_tokens"].is_u64() {
            self.untold = 0;
        } else {
            let pieces = ["delta", "content_block"].map(|key| event[key].as_object());
            let fields = pieces.into_iter().flatten().flatten().filter(|(key, _)| *key != "type");
            let texts = fields.filter_map(|(_, value)| value.as_str());
            self.untold += texts.map(str::len).sum::<usize>();
        }
    }

    pub(super) fn usage(&self) -> Usage {
        let [input, output, cache_read, cache_write] = self.told;
        let output = output.saturating_add(estimate(self.untold));
        Usage { input, output, cache_read, cache_write }
    }
}

/// The tokens in so many bytes.
pub(super) fn estimate(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}
