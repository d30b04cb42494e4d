[(comment) (multiline_comment) (shebang_line)] @comment
[(line_string_literal) (multi_line_string_literal) (raw_string_literal) (regex_literal)] @string
(interpolated_expression) @code

(class_declaration declaration_kind: ["class" "actor"] name: (type_identifier) @name) @definition.class
(class_declaration declaration_kind: "struct" name: (type_identifier) @name) @definition.struct
(class_declaration declaration_kind: "enum" name: (type_identifier) @name) @definition.enum
(protocol_declaration name: (type_identifier) @name) @definition.interface
(enum_entry name: (simple_identifier) @name) @definition.enumerator
; Each pattern that names `function_declaration` takes half a second to compile.
(_ "func" . (simple_identifier) @name body: (_)) @definition.function
(init_declaration "init" @name) @definition.method
(protocol_function_declaration "func" . (simple_identifier) @name) @declaration.method
(protocol_property_declaration name: (pattern (simple_identifier) @name)) @declaration.field
(typealias_declaration "typealias" . (type_identifier) @name) @definition.type
(associatedtype_declaration "associatedtype" . (type_identifier) @name) @declaration.type

[(class_body) (enum_class_body)] @class
[(lambda_literal) (subscript_declaration) (computed_property)] @function
[(statements) (for_statement) (if_statement) (while_statement) (switch_entry) (catch_block)] @block

(typealias_declaration) @block

(type_parameter . (type_identifier) @parameter)
(parameter name: (simple_identifier) @parameter) @whole
(lambda_parameter name: (simple_identifier) @parameter) @whole
(property_declaration name: (pattern) @variable) @whole @after
(for_statement item: (pattern) @local collection: (_) @after)
(if_statement bound_identifier: (_) @local . "=" . (_) @after)
(guard_statement bound_identifier: (_) @local . "=" . (_) @after)
(if_statement bound_identifier: (_) @local)
(guard_statement bound_identifier: (_) @local) @after
(while_statement bound_identifier: (_) @local)
(switch_pattern (pattern (pattern bound_identifier: (_) @local)))
(value_argument_label) @namesake
(parameter external_name: (_) @namesake)

(call_expression . [(simple_identifier) @call (navigation_expression suffix: (navigation_suffix suffix: (_) @call))]
  (call_suffix [(value_arguments . "(") (lambda_literal)]))

(import_declaration (identifier) @import)

; Facts
(user_type) @term.path @mark.type
[(optional_type) (directly_assignable_expression) (postfix_expression)] @term
(tuple_expression . (_) .) @term
(try_expression expr: (_) @operand) @term
(await_expression expr: (_) @operand) @term
(call_expression (call_suffix [(value_arguments . "(") (lambda_literal)])) @term.call
(as_expression (as_operator) . (_) @operand) @term.of
(self_expression) @term.this
(super_expression) @term.super
(navigation_expression . (_) @receiver suffix: (navigation_suffix suffix: (simple_identifier) @name)) @term
(prefix_expression operation: "." target: (simple_identifier) @unknown)
(pattern "." . (simple_identifier) @unknown)
(value_argument_label (simple_identifier) @mark.keyword)
(call_expression . (_) @receiver (call_suffix (value_arguments (value_argument name: (_ (simple_identifier) @name)))))
(assignment target: (_) @mark.write)

(type_parameter . (type_identifier) @mark.type)
(class_declaration name: (type_identifier) @name (inheritance_specifier inherits_from: (_) @base))
(class_declaration declaration_kind: "extension" name: (_) @owner) @unnamed
(class_declaration declaration_kind: "extension" (inheritance_specifier inherits_from: (_) @base)) @unnamed
(protocol_declaration name: (_) @name (inheritance_specifier inherits_from: (_) @base))
(_ "func" . (simple_identifier) @name "->" . (_) @type)
(parameter (simple_identifier) @name . ":" . (_) @type)
(property_declaration name: (pattern . (simple_identifier) @name) . (type_annotation (_) @type))
(property_declaration name: (pattern . (simple_identifier) @name) . value: (_) @value)

[(line_string_literal) (multi_line_string_literal)] @literal.String
(integer_literal) @literal.Int
(real_literal) @literal.Double
(boolean_literal) @literal.Bool
(value_argument_label) @term
(value_argument value: (_) @operand) @term
(call_expression . (_) @name (call_suffix [(value_arguments . "(") @arguments (lambda_literal) @argument]))
(parameter external_name: (_) @label . (simple_identifier) @name)
((parameter (simple_identifier) @mark.optional . ":") . "=")
(parameter (simple_identifier) @mark.variadic . ":" "...")
