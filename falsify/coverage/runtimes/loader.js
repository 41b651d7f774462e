function $NAME(slot$ANY)$ANY {
  const own$ANY = $NAME;
  // @ts-ignore: the project may have no types for node, and a test may have replaced `process`.
  const load = () => (typeof process == "object" && process.getBuiltinModule ? process.getBuiltinModule("module").createRequire($RUNTIME) : require)($RUNTIME);
  // @ts-ignore
  return (own.hit || (own.hit = (typeof process == "object" && process.__falsifyHit) || load().open($HOME)))(slot);
}
