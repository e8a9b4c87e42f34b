package databases

import "github.com/dosh-db/dosh/runtime/types"

func inferTransformedSourcesType(c *types.Call) types.Type {
	c.Apply(c.Arg(1), types.TableResult(c))
	return c.Arg(0).Rearranged()
}

func inferMapReduceType(c *types.Call) types.Type {
	result := c.Apply(c.Arg(1), types.Dynamic).WithoutConstants()
	if c.Arg(2).IsPassed() {
		c.Apply(c.Arg(2), types.Dynamic, result)
	}
	if c.Arg(3).IsPassed() {
		return c.Apply(c.Arg(3), types.Dynamic)
	}
	return types.Dynamic
}
