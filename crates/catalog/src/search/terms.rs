//! Ranking. All the stemming and weighing is done when the table is made, so that answering a query
//! is only looking words up, which the site's `match.js` does alike with the same table.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use bm25::{EmbedderBuilder, Embedding, Scorer, TokenEmbedder, TokenEmbedding, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};
use serde::Serialize;

use super::words;
use crate::Summary;
use crate::index::Listing;

/// Other names for one thing, which no stemmer knows. The first of each is what is indexed.
const SAME: [&[&str]; 6] = [
    &["postgres", "postgresql", "postgre", "pg", "pgsql", "psql"],
    &["kubernetes", "kube", "k8s", "kubectl"],
    &["certificate", "cert", "certs"],
    &["tls", "ssl", "x509"],
    &["disk", "filesystem", "fs"],
    &["database", "db"],
];
/// Tried on every word. Those that the stemmer takes back to the same stem are its other forms.
const ENDINGS: [&str; 12] =
    ["", "s", "es", "e", "ed", "ing", "y", "ies", "ion", "ions", "ation", "ly"];
/// How often a word counts that says what the entry is: one of its name, title, tags or alerts.
const STRESS: usize = 3;
/// A pasted page is no query.
const MOST_WORDS: usize = 200;

#[derive(Serialize)]
pub struct Terms {
    common: &'static str,
    /// How many entries there are.
    entries: usize,
    /// Each spelling, with its place in `terms`.
    forms: BTreeMap<String, usize>,
    /// For each term, the entries that have it, each with its BM25 weight in thousandths. That is
    /// negative unless the term is its subject: in its name or its tags, or a whole alert's name.
    terms: Vec<Vec<(usize, i64)>>,
}

#[derive(Debug)]
pub struct Match {
    /// Among the runbooks, and then among the others.
    pub place: usize,
    /// It shares some words with the query, and may well be for something else.
    pub is_near: bool,
}

impl Match {
    /// Whether a person should be told that nothing fits well.
    pub fn are_all_near(found: &[Self]) -> bool {
        !found.is_empty() && found.iter().all(|it| it.is_near)
    }
}

/// The text that it is given is terms already.
struct Spaced;

impl Tokenizer for Spaced {
    fn tokenize(&self, text: &str) -> Vec<String> {
        text.split_whitespace().map(String::from).collect()
    }
}

impl TokenEmbedder for Spaced {
    type EmbeddingSpace = usize;

    fn embed(term: &str) -> usize {
        term.parse().unwrap_or_default()
    }
}

impl Terms {
    pub fn of(runbooks: &[Summary], others: &[Listing]) -> Self {
        Self::among(runbooks, others, &[])
    }

    /// `unlisted` are never found, but count towards how rare a word is. So a site that lacks `std`
    /// ranks as a command line that has it.
    pub fn among(runbooks: &[Summary], others: &[Listing], unlisted: &[Summary]) -> Self {
        let texts = runbooks
            .iter()
            .map(of_runbook)
            .chain(others.iter().map(of_other))
            .chain(unlisted.iter().map(of_runbook));
        let (mut vocabulary, mut subjects, mut documents) =
            (Vocabulary::new(), Vec::new(), Vec::new());
        for text in texts {
            let [subject, heading, prose] =
                text.map(|words| Vec::from_iter(words.iter().map(|word| vocabulary.term(word))));
            let terms = [subject.repeat(STRESS), heading.repeat(STRESS), prose].concat();
            documents.push(String::from_iter(terms.iter().map(|term| format!("{term} "))));
            subjects.push(BTreeSet::from_iter(subject));
        }
        let corpus = Vec::from_iter(documents.iter().map(String::as_str));
        let embedder =
            EmbedderBuilder::<Spaced, _>::with_tokenizer_and_fit_to_corpus(Spaced, &corpus)
                .b(0.3)
                .build();
        let (mut scorer, mut held) = (Scorer::new(), Vec::new());
        for (place, text) in corpus.iter().enumerate() {
            let embedding = embedder.embed(text);
            held.push(BTreeSet::from_iter(embedding.indices().copied()));
            scorer.upsert(&place, embedding);
        }
        let (entries, mut terms) =
            (runbooks.len() + others.len(), vec![Vec::new(); vocabulary.stems.len()]);
        for (place, own) in held.into_iter().enumerate().take(entries) {
            for index in own {
                let score =
                    scorer.score(&place, &Embedding(vec![TokenEmbedding { index, value: 1.0 }]));
                let weight = (score.unwrap_or_default() * 1000.0).ceil().max(1.0) as i64;
                terms[index]
                    .push((place, if subjects[place].contains(&index) { weight } else { -weight }));
            }
        }
        Self { common: words::COMMON, entries, forms: vocabulary.forms(), terms }
    }

    /// Best first. With no query, that is every entry.
    pub fn find(&self, query: &str) -> Vec<Match> {
        if query.trim().is_empty() {
            return (0..self.entries).map(|place| Match { place, is_near: false }).collect();
        }
        let words = BTreeSet::from_iter(words::split(query).into_iter().take(MOST_WORDS));
        let names = BTreeSet::from_iter(
            words::joined(query).take(MOST_WORDS).filter(|name| !words.contains(name)),
        );
        // For each entry: its score, how many of the words it has, and how many are its subject.
        let mut found = BTreeMap::<usize, (i64, usize, usize)>::new();
        for (word, is_name) in
            words.iter().map(|it| (it, false)).chain(names.iter().map(|it| (it, true)))
        {
            for (place, weight) in self.weights(word, is_name) {
                let ((score, count, about), worth) =
                    (found.entry(place).or_default(), if is_name { words.len() } else { 1 });
                *score += weight.abs();
                *count += worth;
                *about += if weight > 0 { worth } else { 0 };
            }
        }
        found.retain(|_, (_, count, about)| *about > 0 || *count * 2 >= words.len());
        let best = found.values().map(|(score, ..)| *score).max().unwrap_or(0);
        let mut ranked =
            Vec::from_iter(found.into_iter().filter(|(_, (score, ..))| score * 3 >= best));
        ranked.sort_by_key(|(_, (score, ..))| Reverse(*score));
        ranked
            .into_iter()
            .map(|(place, (_, count, about))| Match {
                place,
                is_near: !fits(words.len(), count, about),
            })
            .collect()
    }

    /// A word that is not known may be the start of one that is, or a slip of one. That counts half.
    fn weights(&self, word: &str, must_be_known: bool) -> BTreeMap<usize, i64> {
        if let Some(term) = self.forms.get(word) {
            return self.terms[*term].iter().copied().collect();
        }
        let length = if must_be_known { 0 } else { word.chars().count() };
        let is_like = |form: &str| {
            (length >= 4 && form.starts_with(word))
                || (length >= 6
                    && form.chars().count().abs_diff(length) <= 1
                    && form.chars().next() == word.chars().next()
                    && strsim::osa_distance(form, word) <= 1)
        };
        let mut weights = BTreeMap::new();
        for (place, weight) in self
            .forms
            .iter()
            .filter(|(form, _)| is_like(form))
            .flat_map(|(_, term)| &self.terms[*term])
        {
            let (known, half) = (weights.entry(*place).or_insert(0_i64), weight / 2);
            *known = if (half.abs(), half) > (known.abs(), *known) { half } else { *known };
        }
        weights
    }
}

/// Of a query's `words`, an entry has `count`, and is about `about`. A product's name and one more word
/// are too little: `PostgresqlDown` is not answered by whatever is for PostgreSQL and says "down".
fn fits(words: usize, count: usize, about: usize) -> bool {
    about >= words || count >= 3
}

/// Its subject, the words of its title and its alerts, and the rest.
fn of_runbook(summary: &Summary) -> [Vec<String>; 3] {
    let Summary { reference, title, tags, alerts, .. } = summary;
    let mut subject = words::split(&format!("{} {}", reference.name(), tags.join(" ")));
    subject.extend(words::joined(&format!(
        "{} {}",
        reference.slug,
        alerts.join(" ").replace(':', " ")
    )));
    let mut heading = words::split(title);
    heading.extend(BTreeSet::from_iter(words::split(&alerts.join(" "))));
    let capabilities = Vec::from_iter(summary.capabilities.iter().map(|it| it.as_str())).join(" ");
    let about = summary.summary.as_deref().unwrap_or_default();
    let mut prose = words::split(&format!("{about} {capabilities} {}", summary.keywords));
    prose.extend(words::joined(about).filter(|word| !prose.contains(word)).collect::<Vec<_>>());
    [subject, heading, prose]
}

fn of_other(listing: &Listing) -> [Vec<String>; 3] {
    let capabilities = Vec::from_iter(listing.capabilities.iter().map(|it| it.as_str())).join(" ");
    let mut prose =
        words::split(&format!("{} {} {capabilities}", listing.summary, listing.keywords));
    prose.extend(words::joined(&listing.keywords));
    [words::split(&format!("{} {}", listing.kind, listing.name)), Vec::new(), prose]
}

/// Numbers the stems.
struct Vocabulary {
    stemmer: Stemmer,
    stems: HashMap<String, usize>,
    words: BTreeMap<String, usize>,
}

impl Vocabulary {
    fn new() -> Self {
        Self {
            stemmer: Stemmer::create(Algorithm::English),
            stems: HashMap::new(),
            words: BTreeMap::new(),
        }
    }

    fn stem(&self, word: &str) -> String {
        let same = SAME.iter().find(|names| names.contains(&word));
        self.stemmer.stem(same.map_or(word, |names| names[0])).into_owned()
    }

    fn term(&mut self, word: &str) -> usize {
        if let Some(term) = self.words.get(word) {
            return *term;
        }
        let (stem, next) = (self.stem(word), self.stems.len());
        let term = *self.stems.entry(stem).or_insert(next);
        self.words.insert(word.into(), term);
        term
    }

    fn forms(&self) -> BTreeMap<String, usize> {
        let mut spellings = BTreeSet::from_iter(SAME.concat().into_iter().map(String::from));
        for word in self
            .words
            .keys()
            .filter(|word| word.len() < 16 && word.bytes().all(|it| it.is_ascii_lowercase()))
        {
            let stem = self.stem(word);
            let doubled = format!("{stem}{}", &stem[stem.len().saturating_sub(1)..]);
            let bases =
                [word, &stem, &word[..word.len() - 1], stem.trim_end_matches('i'), &doubled];
            spellings.extend(
                BTreeSet::from(bases)
                    .iter()
                    .flat_map(|base| ENDINGS.map(|ending| format!("{base}{ending}"))),
            );
        }
        let known = spellings
            .into_iter()
            .filter_map(|form| Some((*self.stems.get(&self.stem(&form))?, form)));
        known.map(|(term, form)| (form, term)).chain(self.words.clone()).collect()
    }
}
