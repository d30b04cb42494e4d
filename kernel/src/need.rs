//! What a text must contain for a finder to match in it.

/// It may let through a text with no match, but never stops one that has a match.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// This occurs in the text once that is folded.
    Literal(String),
    /// The text has this one of `streaks::STREAKS`.
    Streak(usize),
    /// Asked only of a text that is all ASCII. In its literals, a NUL marks a place that no word runs across.
    Bounded(Box<Need>),
    /// With no parts, it rules nothing out.
    All(Vec<Need>),
    /// With no parts, it rules everything out.
    Any(Vec<Need>),
}

impl Need {
    pub const NOTHING: Self = Self::All(Vec::new());
}
