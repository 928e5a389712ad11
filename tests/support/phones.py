"""What people do on a class's pages."""

PHONE = {"width": 360, "height": 700}
LAPTOP = {"width": 1200, "height": 800}
PROJECTOR = {"width": 1280, "height": 720}


def joined(phone, name, code=None):
    if code:
        phone.get_by_label("The code").fill(code)
    phone.get_by_label("Your name").fill(name)
    phone.keyboard.press("Enter")
    phone.locator(".desk").wait_for()
    return phone


def order(phone, week, units):
    form = phone.locator(f"form[data-ask='{week + 1}']")
    form.get_by_label("Units to order").fill(str(units))
    phone.keyboard.press("Enter")
    if form.get_by_text("Yes, send it").count():
        form.get_by_text("Yes, send it").click()
    # The form stays while the order can be changed.
    phone.locator(f"form[data-ask='{week + 1}'] .primary", has_text="Send").wait_for(state="detached")


def press(page, name):
    """By keyboard."""
    page.get_by_role("button", name=name).first.press("Enter")


def reading(page, caption):
    return page.locator(".readings > div", has_text=caption).locator("b")


def fits_the_screen(page):
    """Whether all that a projector's page has is in view."""
    page.wait_for_timeout(150)
    return page.evaluate(
        """[...document.querySelectorAll('main *:not(svg *, .status *, dd *, h3 *, figcaption *)')].every((each) => {
            const box = each.getBoundingClientRect();
            return box.bottom <= innerHeight + 1 && box.right <= innerWidth + 1;
        })"""
    )
