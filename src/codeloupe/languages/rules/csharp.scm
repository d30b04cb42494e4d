(comment) @comment
[
  (string_literal) (verbatim_string_literal) (raw_string_literal) (character_literal) (interpolated_string_expression)
  (interpolation_format_clause)
] @string
(interpolation) @code

(namespace_declaration name: [(identifier) @name (qualified_name name: (_) @name)]) @definition.namespace
(file_scoped_namespace_declaration name: [(identifier) @name (qualified_name name: (_) @name)]) @definition.namespace
(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(struct_declaration name: (_) @name) @definition.struct
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_member_declaration name: (_) @name) @definition.enumerator
(delegate_declaration name: (_) @name) @definition.type
(method_declaration name: (_) @name body: (_)) @definition.method
(method_declaration name: (_) @name !body) @declaration.method
(constructor_declaration name: (_) @name) @definition.method
(destructor_declaration name: (_) @name) @definition.method
(local_function_statement name: (_) @name) @definition.function
(property_declaration name: (_) @name) @definition.property
(event_declaration name: (_) @name) @definition.property
(record_declaration (parameter_list (parameter name: (_) @name) @definition.property))

[
  (lambda_expression) (anonymous_method_expression) (operator_declaration) (conversion_operator_declaration)
  (indexer_declaration) (delegate_declaration)
] @function
[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement) (switch_expression_arm)] @block

(type_parameter name: (_) @parameter.block)
(parameter name: (_) @parameter) @whole
(parameter_list name: (_) @parameter)
(implicit_parameter) @parameter
(variable_declaration (variable_declarator name: (_) @variable)) @whole
(parenthesized_variable_designation name: (_) @local)
(foreach_statement left: (_) @local right: (_) @after)
(catch_declaration name: (_) @local)
(declaration_expression name: (_) @local)
(declaration_pattern name: (_) @local)
(let_clause . (identifier) @local)
(from_clause name: (_) @local)
(argument name: (_) @namesake)

(invocation_expression function: [
  (identifier) @call (generic_name (identifier) @call)
  (member_access_expression name: [(identifier) @call (generic_name (identifier) @call)])
  (conditional_access_expression (member_binding_expression name: (identifier) @call))
])
(object_creation_expression type: [
  (identifier) @call (generic_name (identifier) @call) (qualified_name name: (identifier) @call)
])

(using_directive [(identifier) (qualified_name)] @import .)

; Facts
(using_directive name: (_) @alias (_) @target)
(using_directive !name (_) @target.all)
[(parenthesized_expression) (nullable_type) (generic_name) (primary_constructor_base_type)] @term
(invocation_expression) @term.call
[(object_creation_expression) (cast_expression)] @term.of
(as_expression right: (_) @operand) @term.of
"this" @term.this
"base" @term.super
(qualified_name qualifier: (_) @qualifier name: (_) @name) @term
(alias_qualified_name name: (_) @name @root) @term
(member_access_expression expression: _ @receiver name: (_) @name) @term
(member_binding_expression name: (_) @unknown)
(conditional_access_expression condition: (_) @receiver [
  (member_binding_expression name: (_) @name) (invocation_expression function: (member_binding_expression name: (_) @name))
])
(initializer_expression (assignment_expression left: (identifier) @unknown))
(object_creation_expression type: (_) @receiver
  initializer: (initializer_expression (assignment_expression left: (identifier) @name)))
(object_creation_expression type: (_) @mark.type)
(cast_expression type: (_) @mark.type)
(type_argument_list (_) @mark.type)
(argument name: (_) @mark.keyword)
(invocation_expression function: (_) @receiver arguments: (argument_list (argument name: (_) @name)))
(object_creation_expression type: (_) @receiver arguments: (argument_list (argument name: (_) @name)))
(with_expression . (_) @receiver (with_initializer . (identifier) @name @mark.write))
(subpattern . (identifier) @unknown ":")
(recursive_pattern type: (_) @receiver (property_pattern_clause (subpattern . (identifier) @name ":")))
(assignment_expression left: (_) @mark.write)
(assignment_expression left: (tuple_expression (argument) @mark.write))
(argument "out" (_) @mark.write .)
(postfix_unary_expression (_) @mark.write ["++" "--"])
(prefix_unary_expression ["++" "--"] (_) @mark.write)

(type_parameter name: (_) @mark.type)
(constructor_declaration name: (_) @mark.constructor)
(destructor_declaration name: (_) @mark.constructor)
(class_declaration (modifier "partial") name: (_) @mark.partial)
(class_declaration name: (_) @name (base_list (_) @base))
(record_declaration name: (_) @name (base_list (_) @base))
(struct_declaration name: (_) @name (base_list (_) @base))
(interface_declaration name: (_) @name (base_list (_) @base))
(method_declaration returns: (_) @type name: (_) @name)
(method_declaration name: (_) @mark.extension parameters: (parameter_list . (parameter (modifier) @_this))
  (#eq? @_this "this"))
(property_declaration type: (_) @type name: (_) @name)
(parameter type: (_) @type name: (_) @name)
(variable_declaration type: (_) @type (variable_declarator name: (_) @name))
(variable_declaration type: (implicit_type) (variable_declarator name: (_) @name (_) @value .))
(foreach_statement type: (_) @type left: (_) @name)
(catch_declaration type: (_) @type name: (_) @name)
(declaration_expression type: (_) @type name: (_) @name)
(declaration_pattern type: (_) @type name: (_) @name)

[(string_literal) (verbatim_string_literal) (raw_string_literal) (interpolated_string_expression)] @literal.String
((integer_literal) @literal.Int (#match? @literal.Int "^[0-9]{1,9}$"))
((real_literal) @literal.Double (#match? @literal.Double "[0-9]$"))
(boolean_literal) @literal.Bool
(character_literal) @literal.Char
(predefined_type) @literal
(argument (_) @operand .) @term
(invocation_expression function: (_) @name arguments: (_) @arguments)
(object_creation_expression type: (_) @name arguments: (_) @arguments)
(parameter name: (_) @mark.optional "=")
(parameter (modifier) @_this name: (_) @mark.optional (#eq? @_this "this"))
(parameter_list name: (_) @mark.variadic)
