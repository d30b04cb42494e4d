(comment) @comment
[(string) (heredoc_body) (regex) (subshell) (string_array) (character) (uninterpreted)] @string
(interpolation) @code

(class name: [(constant) @name (scope_resolution name: (_) @name)]) @definition.class
(module name: [(constant) @name (scope_resolution name: (_) @name)]) @definition.module
(method name: (_) @name) @definition.function
(singleton_method name: (_) @name) @definition.method
(alias name: (identifier) @name) @definition.method
(call !receiver method: (_) @_method arguments: (argument_list (simple_symbol) @name @definition.field)
  (#any-of? @_method "attr_reader" "attr_writer" "attr_accessor"))
(assignment left: (constant) @name) @definition.constant
(assignment left: (instance_variable) @member) @whole

[(module) (singleton_class)] @class
[(block) (do_block) (lambda)] @closure

(method_parameters (identifier) @parameter)
(block_parameters (identifier) @parameter)
(lambda_parameters (identifier) @parameter)
(destructured_parameter (identifier) @parameter)
(optional_parameter name: (_) @parameter) @whole
(keyword_parameter name: (_) @parameter) @whole
(splat_parameter name: (_) @parameter) @whole
(hash_splat_parameter name: (_) @parameter) @whole
(block_parameter name: (_) @parameter) @whole
(assignment left: [(identifier) (left_assignment_list)] @variable.function) @whole
(operator_assignment left: (identifier) @variable.function) @whole
(for pattern: (_) @variable.function)
(exception_variable (identifier) @variable.function)
(pair key: (hash_key_symbol) @namesake value: (_))

(call method: [(identifier) (constant)] @call)
(identifier) @bare

(call method: (identifier) @_method arguments: (argument_list . (string) @import)
  (#any-of? @_method "require" "require_relative" "load"))

; Facts
(self) @term.this
(scope_resolution scope: (_) @qualifier name: (_) @name) @term
(scope_resolution !scope name: (_) @name @root) @term
(call receiver: (_) @receiver method: (_) @name) @term
(pair key: (hash_key_symbol) @mark.keyword value: (_))
(call method: (_) @receiver arguments: (argument_list (pair key: (hash_key_symbol) @name value: (_))))
(string) @literal.String
(array) @literal.Array
(singleton_method name: (_) @mark.static)
(singleton_class body: (body_statement (method name: (_) @mark.static)))
(left_assignment_list (_) @mark.write)
(assignment left: (_) @mark.write)
(operator_assignment left: (_) @mark.write)

(class name: (_) @name superclass: (superclass (_) @base))
(class name: (_) @name body: (body_statement (call !receiver method: (_) @_method arguments: (argument_list (_) @base)))
  (#any-of? @_method "include" "extend" "prepend"))
(module name: (_) @name body: (body_statement (call !receiver method: (_) @_method arguments: (argument_list (_) @base)))
  (#any-of? @_method "include" "extend" "prepend"))
(assignment left: [(identifier) (constant) (instance_variable)] @name right: (_) @value)
