[(comment) (block_comment)] @comment
[(string) (interpolated_string) (character_literal)] @string
(interpolation) @code

(class_definition name: (_) @name) @definition.class
(object_definition name: (_) @name) @definition.class
(trait_definition name: (_) @name) @definition.trait
(enum_definition name: (_) @name) @definition.enum
(simple_enum_case name: (_) @name) @definition.enumerator
(full_enum_case name: (_) @name) @definition.enumerator
(function_definition name: (_) @name) @definition.function
(function_declaration name: (_) @name) @declaration.function
(type_definition name: (_) @name) @definition.type
(given_definition name: (_) @name) @definition.constant
(class_parameter name: (_) @name) @definition.field
(val_declaration name: (_) @name) @declaration.field
(var_declaration name: (_) @name) @declaration.field

(template_body) @class
(lambda_expression) @function
[(block) (indented_block) (case_clause) (for_expression) (extension_definition)] @block

(parameter name: (_) @parameter) @whole
(binding name: (_) @parameter) @whole
(lambda_expression parameters: (identifier) @parameter)
(val_definition pattern: (_) @variable) @whole
(var_definition pattern: (_) @variable) @whole
(case_clause pattern: (_) @case)
(enumerator . (_) @case) @after
(arguments (assignment_expression left: (identifier) @namesake))

(call_expression function: [
  (identifier) @call (field_expression field: (_) @call)
  (generic_function function: [(identifier) @call (field_expression field: (_) @call)])
])
(instance_expression [(type_identifier) @call (generic_type type: (type_identifier) @call)])

(import_declaration (identifier) @until .) @import.path
(import_declaration (identifier) @until . "." . [(namespace_selectors) (namespace_wildcard)]) @import.path
