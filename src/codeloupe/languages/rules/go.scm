(comment) @comment
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @string

(package_clause (package_identifier) @name) @definition.namespace
(function_declaration name: (_) @name) @definition.function
(method_declaration name: (_) @name) @definition.method
(method_elem name: (_) @name) @declaration.method
(type_spec name: (_) @name type: (struct_type)) @definition.struct
(type_spec name: (_) @name type: (interface_type)) @definition.interface
(type_spec name: (_) @name) @definition.type
(type_alias name: (_) @name) @definition.type
(field_declaration name: (_) @name) @definition.field

[(func_literal) (function_type)] @function
[
  (block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
  (expression_case) (type_case) (default_case) (communication_case)
] @block

; A function's parameters are in one scope with the variables of its body.
(function_declaration body: (_) @open)
(method_declaration body: (_) @open)
(func_literal body: (_) @open)

(type_spec type_parameters: (_)) @block
(type_alias type_parameters: (_)) @block

; Labels, keys and the type parameters of a receiver are left to facts/go.py.
(type_parameter_declaration name: (_) @parameter.block)
(parameter_declaration name: (_) @parameter) @whole @after
(variadic_parameter_declaration name: (_) @parameter) @whole @after
(const_spec (identifier) @constant) @whole @after
(var_spec (identifier) @variable) @whole @after
(short_var_declaration left: (_) @local.once) @whole @after
(range_clause left: (_) @local ":=") @whole @after
(receive_statement left: (_) @local ":=") @whole @after
(type_switch_statement alias: (_) @local value: (_) @after)

(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])

(import_spec path: (_) @import)
