//! The way out that an error or a warning names.

/// Text that may name options. Each interface spells those in its own way, such as `--time-zone` or `time_zone=`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "dataset", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Advice(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "dataset", derive(serde::Serialize, serde::Deserialize))]
enum Piece {
    Text(String),
    Option(String),
}

/// Each option stands between backticks. Only a literal converts, so a user's text is never taken for an option.
impl From<&'static str> for Advice {
    fn from(literal: &'static str) -> Self {
        let kinds = [Piece::Text, Piece::Option].into_iter().cycle();
        Self(
            literal
                .split('`')
                .zip(kinds)
                .map(|(text, kind)| kind(text.to_owned()))
                .collect(),
        )
    }
}

impl Advice {
    #[cfg(feature = "cli")]
    pub fn names_an_option(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Option(_)))
    }

    pub fn to_string_with(&self, spell: impl Fn(&str) -> String) -> String {
        let spelled = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Option(name) => spell(name),
        };
        self.0.iter().map(spelled).collect()
    }
}
