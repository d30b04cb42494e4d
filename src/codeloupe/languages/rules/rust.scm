[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (char_literal)] @string

(function_item name: (identifier) @name) @definition.function
(function_signature_item name: (identifier) @name) @declaration.function
(struct_item name: (type_identifier) @name) @definition.struct
(union_item name: (type_identifier) @name) @definition.union
(enum_item name: (type_identifier) @name) @definition.enum
(enum_variant name: (identifier) @name) @definition.enumerator
(trait_item name: (type_identifier) @name) @definition.trait
(type_item name: (type_identifier) @name) @definition.type
(associated_type name: (type_identifier) @name) @declaration.type
(mod_item name: (identifier) @name body: (_)) @definition.module
(mod_item name: (identifier) @name @import !body) @declaration.module
(macro_definition name: (identifier) @name) @definition.macro
(const_item name: (identifier) @name) @definition.constant
(static_item name: (identifier) @name) @definition.variable
(field_declaration name: (field_identifier) @name) @definition.field

(impl_item) @class
[(closure_expression) (function_type)] @function
[(block) (match_arm) (for_expression) (while_expression) (type_item) (associated_type) (macro_rule)] @block
[(macro_invocation) (macro_rule)] @unparsed
(if_expression consequence: (_) @until) @block

(type_parameter name: (_) @parameter.block)
(const_parameter name: (_) @parameter.block)
(parameter pattern: (_) @parameter) @whole
(closure_parameters (_) @parameter)
(let_declaration pattern: (_) @case) @whole @after
(let_condition pattern: (_) @case) @whole @after
(for_expression pattern: (_) @case value: (_) @after)
(match_arm pattern: (_) @case)
(field_identifier) @namesake
(lifetime (identifier) @namesake)
(label (identifier) @namesake)
(macro_invocation macro: (identifier) @namesake)
(scoped_identifier path: (identifier) @namesake)
(scoped_type_identifier path: (identifier) @namesake)

(call_expression function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
(generic_function function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
(macro_invocation macro: [(identifier) @call (scoped_identifier name: (_) @call)])

(use_declaration argument: [
  (identifier) @import (scoped_identifier) @import (scoped_use_list path: (_) @import) (use_as_clause path: (_) @import)
  (use_wildcard (_) @import)
])
