[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (char_literal)] @string

(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @declaration.function
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.union
(enum_item name: (_) @name) @definition.enum
(enum_variant name: (_) @name) @definition.enumerator
(trait_item name: (_) @name) @definition.trait
(type_item name: (_) @name) @definition.type
(associated_type name: (_) @name) @declaration.type
(mod_item name: (_) @name body: (_)) @definition.module
(mod_item name: (_) @name @import !body) @declaration.module
(macro_definition name: (_) @name) @definition.macro
(const_item name: (_) @name) @definition.constant
(static_item name: (_) @name) @definition.variable
(field_declaration name: (_) @name) @definition.field

(impl_item) @class
[(closure_expression) (function_type)] @function
[(block) (match_arm) (for_expression) (while_expression) (type_item) (associated_type)] @block
(if_expression consequence: (_) @until) @block

(type_parameter name: (_) @parameter)
(parameter pattern: (_) @parameter) @whole
(closure_parameters (_) @parameter)
(let_declaration pattern: (_) @case) @whole @after
(let_condition pattern: (_) @case) @whole @after
(for_expression pattern: (_) @case value: (_) @after)
(match_arm pattern: (_) @case)
(field_identifier) @namesake
(macro_invocation macro: (identifier) @namesake)
(scoped_identifier path: (identifier) @namesake)

(call_expression function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
(generic_function function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
(macro_invocation macro: [(identifier) @call (scoped_identifier name: (_) @call)])
(token_tree (identifier) @call . (token_tree . "("))

(use_declaration argument: [
  (identifier) @import (scoped_identifier) @import (scoped_use_list path: (_) @import) (use_as_clause path: (_) @import)
  (use_wildcard (_) @import)
])
