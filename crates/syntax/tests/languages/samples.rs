//! A small file in each language.

pub(crate) const RUST: &str = "\
/// A cart.
#[cfg(feature = \"shop\")]
pub struct Cart<T> {
    items: Vec<T>,
}

impl<T> Cart<T> {
    // Not its comment.

    pub fn total(
        &self,
    ) -> u32 {
        let local = 1;
        local
    }
}
cfg_rt! {
    fn spawn() {}
}
";

pub(crate) const PYTHON: &str = "\
LIMIT, floor = 1, 0  # not the class's

class Cart(Base):
    # Sums up.
    @cached
    async def total(self, tax):  # here
        local = sum(self.prices)
        if tax:
            local *= 2
        else:
            local += 1
        return local

def total():
    pass
";

pub(crate) const SCRIPT: &str = "\
/** Pays. */
export const pay = async (id) => {
  const local = { key: 1 };
};
class Cart {
  #items = [];
  total(tax) {
    return sum(this.#items, 'x');
  }
}
Cart.prototype.clear = function () {};
configure({ total: 1 });
";

pub(crate) const GO: &str = "\
package shop

// Cart holds items.
type Cart[T any] struct {
\titems []T
}

func (c *Cart[T]) Total() int {
\tvar local = len(c.items)
\treturn local
}
";

pub(crate) const JAVA: &str = "\
class Cart {
    int a, b;
    /** Sums up. */
    @Override
    public int total(int tax) {
        return sum(\"x\");
    }
}
";

pub(crate) const C: &str = "\
#define MAX(a, b) ((a) > (b) ? (a) : (b))
typedef struct {
    int (*on_add)(int);
} cart_t;
/* Sums up. */
static int *__init
total(struct cart *cart)
{
    int local = puts(\"x\");
    list_for_each(item, cart) { local++; }
}
";

pub(crate) const C_SHARP: &str = "\
namespace Shop.Sales
{
    public class Cart
    {
        private int count, limit;
        public string Name { get; set; }
        /// <summary>With tax.</summary>
        [Pure]
        public int Total()
        {
            var sum = prices.Sum();
            return sum;
        }
    }
}
";

pub(crate) const KOTLIN: &str = "\
const val TAX = 2
class Cart(val owner: String, seed: Int) {
    /** With tax. */
    @Throws
    fun total(): Int {
        val sum = prices.sum()
        return sum
    }
}
fun Cart.`is empty`() = false
";

pub(crate) const SWIFT: &str = "\
struct Cart {
    var prices: [Int]
    init() { prices = [] }
}
extension Cart: Equatable {
    func total() -> Money {
        let sum = prices.reduce(0, +)
        return done(())
    }
}
";

pub(crate) const RUBY: &str = "\
module Shop
  class Cart
    TAX = 2
    attr_reader :prices
    # With tax.
    def self.total(cart)
      sum = cart.prices.sum(0)
    end
  end
end
RSpec.describe Cart do
  it 'adds tax' do
    cart = 1
  end
end
";

pub(crate) const PHP: &str = "\
<?php
namespace Shop\\Sales;
class Cart
{
    const TAX = 2;
    private array $prices = [];
    #[Pure]
    public function total(): int
    {
        $sum = array_sum($this->prices);
    }
}
";

pub(crate) const SHELL: &str = r#"LIMIT=3
# Adds up.
total() {
  local -a prices=(1 2)
  for price do case $price in 1) LANG=C sort ;; esac; done
}
echo $(echo '}')
"#;
