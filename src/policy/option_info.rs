//! One option, described for a program that offers it to its own users.

/// The name of an option, the values that it takes, and what it does.
#[derive(Clone, Copy, Debug)]
pub struct OptionInfo {
    name: &'static str,
    placeholder: Option<&'static str>,
    choices: &'static [&'static str],
    help: &'static str,
}

impl OptionInfo {
    pub(crate) const fn switch(name: &'static str, help: &'static str) -> Self {
        Self {
            name,
            placeholder: None,
            choices: &[],
            help,
        }
    }

    pub(crate) const fn with_value(
        name: &'static str,
        placeholder: &'static str,
        choices: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self {
            name,
            placeholder: Some(placeholder),
            choices,
            help,
        }
    }

    /// Its name, as in its setter and in the options' text form.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What a help page calls its value. `None` if that is `true` or `false`.
    pub fn placeholder(&self) -> Option<&'static str> {
        self.placeholder
    }

    /// The values to offer, unless there are too many to list.
    pub fn choices(&self) -> &'static [&'static str] {
        self.choices
    }

    /// What it does, in one line.
    pub fn help(&self) -> &'static str {
        self.help
    }
}
