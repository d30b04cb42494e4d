[(line_comment) (block_comment) (shebang)] @comment
[(string_literal) (multiline_string_literal) (character_literal)] @string
(interpolation) @code
; The grammar leaves `$name` as two pieces of text.
(string_literal (string_content) @_dollar . (string_content) @code.word (#eq? @_dollar "$"))

(class_declaration "interface" name: (_) @name) @definition.interface
(class_declaration name: (_) @name (enum_class_body)) @definition.enum
(class_declaration name: (_) @name) @definition.class
(object_declaration name: (_) @name) @definition.class
(enum_entry (identifier) @name) @definition.enumerator
(function_declaration name: (_) @name (function_body)) @definition.function
(function_declaration name: (_) @name) @declaration.function
(type_alias type: (identifier) @name) @definition.type
(class_parameter ["val" "var"] (identifier) @name) @definition.field

(class_body) @class
[(lambda_literal) (anonymous_function) (secondary_constructor) (setter) (function_type)] @function
[(block) (for_statement) (catch_block) (when_expression)] @block

(type_alias) @block

(type_parameter (identifier) @parameter)
(parameter . (identifier) @parameter) @whole
(class_parameter (identifier) @parameter ":") @whole
(setter "(" . (identifier) @parameter)
(lambda_parameters (variable_declaration . (identifier) @parameter))
(property_declaration (variable_declaration . (identifier) @variable)) @whole @after
(multi_variable_declaration (variable_declaration . (identifier) @local))
(for_statement (variable_declaration . (identifier) @local))
(when_subject (variable_declaration . (identifier) @local))
(catch_block . (identifier) @local)
(value_argument (identifier) @namesake . "=")

(call_expression . [(identifier) @call (navigation_expression (identifier) @call .)])

(import (qualified_identifier) @import)

; Facts
(package_header (qualified_identifier) @package)
(import (qualified_identifier) @target . (identifier) @alias)
(import (qualified_identifier) @target .)
(import (qualified_identifier) @target.all "*")
[(qualified_identifier) (user_type)] @term.path
(user_type) @mark.type
[(parenthesized_expression) (nullable_type) (constructor_invocation) (explicit_delegation)] @term
(unary_expression operator: "!!") @term
(call_expression) @term.call
(as_expression right: (_) @operand) @term.of
(this_expression . "this" .) @term.this
(super_expression) @term.super
(navigation_expression . (_) @receiver (identifier) @name .) @term
(infix_expression . (_) @receiver . (identifier) @name)
(value_argument (identifier) @mark.keyword . "=")
(call_expression . (_) @receiver (value_arguments (value_argument . (identifier) @name . "=")))
(assignment left: (_) @mark.write)
(unary_expression argument: (_) @mark.write operator: ["++" "--"])

(type_parameter (identifier) @mark.type)
(object_declaration name: (_) @mark.object)
(class_declaration (modifiers (platform_modifier)) name: (_) @mark.platform)
(function_declaration (modifiers (platform_modifier)) name: (_) @mark.platform)
(class_declaration name: (_) @name (delegation_specifiers (delegation_specifier (_) @base)))
(object_declaration name: (_) @name (delegation_specifiers (delegation_specifier (_) @base)))
(object_literal (delegation_specifiers (delegation_specifier (_) @base))) @unnamed
(type_alias type: (identifier) @name "=" . (_) @type)
(parameter . (identifier) @name . (_) @type)
(class_parameter (identifier) @name . ":" . (_) @type)
(variable_declaration . (identifier) @name . (_) @type)
(property_declaration (variable_declaration . (identifier) @name) "=" . (_) @value)
(property_declaration [(user_type) (nullable_type)] @owner . (variable_declaration . (identifier) @name))
(function_declaration [(user_type) (nullable_type)] @owner . name: (_) @name)
(function_declaration name: (_) @name (function_value_parameters) . [(user_type) (nullable_type)] @type)

[(string_literal) (multiline_string_literal)] @literal.String
((number_literal) @literal.Int (#match? @literal.Int "^[0-9]{1,9}$"))
((float_literal) @literal.Double (#match? @literal.Double "[0-9]$"))
(character_literal) @literal.Char
((identifier) @literal.Bool (#any-of? @literal.Bool "true" "false"))
(value_argument (_) @operand .) @term
(call_expression . (_) @name (value_arguments) @arguments)
(call_expression . [(call_expression . (_) @name (value_arguments)) (identifier) @name (navigation_expression) @name]
  (annotated_lambda) @argument)
(function_value_parameters (parameter . (identifier) @mark.optional) . "=")
(function_value_parameters (parameter_modifiers) @_modifiers . (parameter . (identifier) @mark.variadic)
  (#match? @_modifiers "vararg"))
