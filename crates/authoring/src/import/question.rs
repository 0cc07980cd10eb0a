//! What a draft leaves open. Each is a `TODO` comment, whose first words tell `--review` its topic.

pub(super) const MARK: &str = "# TODO: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Place,
    Risk,
    Default,
    Check,
    /// It is asked of a draft that has no other question.
    Whole,
    /// It is settled by reading, or in an editor.
    Other,
}

const OPENINGS: [(Topic, &str); 5] = [
    (Topic::Place, "where does it run? "),
    (Topic::Risk, "what is its risk? "),
    (Topic::Default, "is the default right for you? "),
    (Topic::Check, "what shows that it worked? "),
    (Topic::Whole, "does it do what the page says? "),
];

impl Topic {
    /// The question, with the reason for asking it.
    pub(super) fn ask(self, why: &str) -> String {
        let opening =
            OPENINGS.iter().find(|(topic, _)| *topic == self).map_or("", |(_, opening)| opening);
        let mut rest = why.chars();
        opening
            .chars()
            .chain(rest.next().into_iter().flat_map(char::to_uppercase))
            .chain(rest)
            .collect()
    }

    pub(super) fn of(question: &str) -> Self {
        OPENINGS
            .iter()
            .find(|(_, opening)| question.starts_with(opening))
            .map_or(Self::Other, |(topic, _)| *topic)
    }
}
