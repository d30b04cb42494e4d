; Follows ecmascript.scm.

(field_definition property: (_) @variable) @whole
(formal_parameters (_) @parameter)
