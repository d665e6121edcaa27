//! The parts of Avro's schema resolution that an Arrow type cannot express.

use arrow::array::ArrayRef;

/// What an Avro schema says about a wanted field beyond its Arrow type.
///
/// For a schema that does not come from Avro, it is all empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct AvroFieldRules {
    /// Set if the field is matched already: to the source at that position, or to none.
    pub source: Option<Option<usize>>,
    /// Other names that the field may have in the data.
    pub aliases: Vec<String>,
    /// The value if the data lacks the field, as an array of one row.
    pub default: Option<ArrayRef>,
    /// Set for an enum.
    pub symbols: Option<Vec<String>>,
    /// What a symbol becomes if the enum lacks it.
    pub default_symbol: Option<String>,
    /// The name and the aliases of a record, enum or fixed type, without namespaces.
    pub type_names: Vec<String>,
    /// In the order of [`crate::arrays::leaves::children`].
    pub children: Vec<AvroFieldRules>,
}

impl AvroFieldRules {
    /// The rules of a child, which are empty if it has none.
    pub(super) fn child(&self, index: usize) -> &Self {
        static NONE: AvroFieldRules = AvroFieldRules {
            source: None,
            aliases: Vec::new(),
            default: None,
            symbols: None,
            default_symbol: None,
            type_names: Vec::new(),
            children: Vec::new(),
        };
        self.children.get(index).unwrap_or(&NONE)
    }

    pub(super) fn has_type_name(&self, name: &str) -> bool {
        self.type_names.iter().any(|own| own == name)
    }
}
