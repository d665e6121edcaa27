//! Makes a flag of each option that the library describes, so that a new option needs no code here.

use std::marker::PhantomData;

use clap::builder::{PossibleValuesParser, ValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::Result;
use crate::command::message;
use crate::policy::OptionInfo;

/// One of the library's kinds of options.
pub trait Described {
    /// Those that get a flag.
    fn options() -> Vec<OptionInfo>;

    /// Fails if the library would not take this value.
    fn check(name: &str, value: &str) -> Result<()>;
}

/// The flags of `T` that were given, by the library's names for them.
pub struct Flags<T> {
    pub pairs: Vec<(&'static str, String)>,
    options: PhantomData<T>,
}

impl<T> Flags<T> {
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.pairs.iter().find(|(given, _)| *given == name)?;
        Some(value)
    }
}

fn flag_for<T: Described>(option: OptionInfo) -> Arg {
    let name = option.name();
    let flag = Arg::new(name)
        .long(name.replace('_', "-"))
        .help(option.help());
    let Some(placeholder) = option.placeholder() else {
        return flag.action(ArgAction::SetTrue);
    };
    let flag = flag.value_name(placeholder);
    if !option.choices().is_empty() {
        return flag
            .ignore_case(true)
            .value_parser(PossibleValuesParser::new(option.choices()));
    }
    let check: fn(&str, &str) -> Result<()> = T::check;
    let checked = move |value: &str| match check(name, value) {
        Ok(()) => Ok(value.to_owned()),
        Err(error) => Err(message::describe(&error).replacen(&format!("option {name}: "), "", 1)),
    };
    // An offset such as -03:00 is no flag.
    flag.allow_hyphen_values(true)
        .value_parser(ValueParser::new(checked))
}

impl<T: Described> Args for Flags<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::options().into_iter().map(flag_for::<T>))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Described> FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut pairs = Vec::new();
        for option in T::options() {
            let name = option.name();
            let value = match option.placeholder() {
                Some(_) => matches.get_one::<String>(name).cloned(),
                None => matches.get_flag(name).then(|| true.to_string()),
            };
            pairs.extend(value.map(|value| (name, value)));
        }
        Ok(Self {
            pairs,
            options: PhantomData,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
