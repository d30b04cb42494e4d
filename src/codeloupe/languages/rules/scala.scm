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

; Facts
(package_clause name: (_) @package !body)
(package_object name: (_) @name) @definition.namespace
(package_clause name: (package_identifier (identifier) @name .) body: (_)) @definition.namespace
(import_declaration (identifier) .) @target
(import_declaration (namespace_wildcard)) @target.all
(import_declaration (namespace_selectors (namespace_wildcard))) @target.all
(import_declaration (namespace_selectors (identifier) @name @target)) @qualifier
(import_declaration [
  (as_renamed_identifier name: (_) @name @target alias: (identifier) @alias)
  (namespace_selectors (_ name: (_) @name @target alias: (identifier) @alias))
]) @qualifier
[(import_declaration) (package_identifier)] @term.path
(stable_identifier . (_) @qualifier (identifier) @name .) @term
(stable_type_identifier . (_) @qualifier (type_identifier) @name) @term
(type_identifier) @mark.type
[(parenthesized_expression) (generic_type) (generic_function)] @term
(call_expression) @term.call
(instance_expression) @term.of
(field_expression value: (identifier) @term.this (#eq? @term.this "this"))
(field_expression value: (identifier) @term.super (#eq? @term.super "super"))
(field_expression value: (_) @receiver field: (_) @name) @term
(infix_expression left: (_) @receiver operator: (identifier) @name)
(arguments (assignment_expression left: (identifier) @mark.keyword))
(call_expression function: (_) @receiver arguments: (arguments (assignment_expression left: (identifier) @name)))
(assignment_expression left: (_) @mark.write)
(infix_expression left: (_) @mark.write operator: (operator_identifier) @_sign (#match? @_sign "^[-+*/%|&^:]+=$"))

(object_definition name: (_) @mark.object)
(class_definition name: (_) @name extend: (extends_clause type: (_) @base))
(object_definition name: (_) @name extend: (extends_clause type: (_) @base))
(trait_definition name: (_) @name extend: (extends_clause type: (_) @base))
(instance_expression . (_) @base (template_body)) @unnamed
(type_definition name: (_) @name type: (_) @type)
(function_definition name: (_) @name return_type: (_) @type)
(function_declaration name: (_) @name return_type: (_) @type)
(parameter name: (_) @name type: (_) @type)
(class_parameter name: (_) @name type: (_) @type)
(typed_pattern pattern: (identifier) @name type: (_) @type)
(val_definition pattern: (identifier) @name type: (_) @type)
(var_definition pattern: (identifier) @name type: (_) @type)
(val_definition pattern: (identifier) @name value: (_) @value)
(var_definition pattern: (identifier) @name value: (_) @value)

(string) @literal.String
((integer_literal) @literal.Int (#match? @literal.Int "^[0-9]{1,9}$"))
((floating_point_literal) @literal.Double (#match? @literal.Double "[0-9]$"))
(boolean_literal) @literal.Bool
(character_literal) @literal.Char
(class_definition (modifiers "implicit") name: (_) @mark.extension)
(extension_definition (function_definition name: (_) @mark.extension))
(call_expression function: (_) @name arguments: (arguments) @arguments)
(parameter name: (_) @mark.optional default_value: (_))
(parameter name: (_) @mark.variadic type: (repeated_parameter_type))
; A call's arguments are those of its first list.
((parameters) . (parameters (parameter name: (_) @mark.optional)))
